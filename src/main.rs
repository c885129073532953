fn main() {
    tftui::main()
}
