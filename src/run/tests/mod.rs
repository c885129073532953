mod damaged;
mod manual;
mod planning;
mod recorded;
mod shapes;
