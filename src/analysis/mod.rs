//! Questions about a [`Model`]. Answers that take a walk over the graph are worked out once, when first needed.

pub mod attrs;
pub mod averages;
pub mod check;
pub mod dataflow;
pub mod diff;
pub mod guide;
pub mod interface;
pub mod inventory;
pub mod layers;
pub mod overview;
mod parallel;
pub mod parameters;
pub mod pattern;
pub mod release;
pub mod renaming;
pub mod roles;
pub mod scope;
pub mod scope_order;
pub mod search;
pub mod serving;
pub mod shapes;
pub mod stored;
pub mod structure;
pub mod trace;
pub mod traced;
pub mod variables;

use std::sync::OnceLock;

use crate::error::{Error, Result};
use crate::format::stock;
use crate::model::Model;
use averages::Averages;
use guide::Guide;
use interface::Interface;
use layers::Network;
use parameters::Parameters;
use roles::Roles;
use serving::Serving;
use shapes::{EndShapes, GivenShapes, Shapes};
use traced::Traced;
use variables::Variables;

/// A model and what is known about it so far. It can be shared between threads: one of them asks the slow
/// questions, and another uses [`Analysis::ready`] so that it never waits.
pub struct Analysis {
    model: Model,
    given_shapes: GivenShapes,
    serving: OnceLock<Option<Serving>>,
    roles: OnceLock<Roles>,
    variables: OnceLock<Variables>,
    averages: OnceLock<Averages>,
    traced: OnceLock<Traced>,
    parameters: OnceLock<Parameters>,
    interface: OnceLock<Interface>,
    shapes: OnceLock<Shapes>,
    end_shapes: OnceLock<Option<EndShapes>>,
    layers: OnceLock<Network>,
    stock: OnceLock<Result<Box<Self>>>,
    guide: OnceLock<Guide>,
}

/// The answers that have been worked out by now.
#[derive(Clone, Copy)]
pub struct Ready<'a> {
    pub roles: Option<&'a Roles>,
    pub variables: Option<&'a Variables>,
    pub parameters: Option<&'a Parameters>,
    pub interface: Option<&'a Interface>,
    pub shapes: Option<&'a Shapes>,
    pub layers: Option<&'a Network>,
    pub guide: Option<&'a Guide>,
}

impl Analysis {
    pub fn new(model: Model) -> Self {
        Self {
            model,
            given_shapes: GivenShapes::new(),
            serving: OnceLock::new(),
            roles: OnceLock::new(),
            variables: OnceLock::new(),
            averages: OnceLock::new(),
            traced: OnceLock::new(),
            parameters: OnceLock::new(),
            interface: OnceLock::new(),
            shapes: OnceLock::new(),
            end_shapes: OnceLock::new(),
            layers: OnceLock::new(),
            stock: OnceLock::new(),
            guide: OnceLock::new(),
        }
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The functions that are the model, unless the main graph is.
    pub fn serving(&self) -> Option<&Serving> {
        self.serving.get_or_init(|| Serving::of(&self.model)).as_ref()
    }

    pub fn roles(&self) -> &Roles {
        self.roles.get_or_init(|| Roles::classify(&self.model))
    }

    pub fn variables(&self) -> &Variables {
        self.variables.get_or_init(|| Variables::bind(&self.model))
    }

    pub fn averages(&self) -> &Averages {
        self.averages.get_or_init(|| Averages::find(&self.model))
    }

    fn traced(&self) -> &Traced {
        self.traced.get_or_init(|| Traced::find(&self.model))
    }

    pub fn parameters(&self) -> &Parameters {
        self.parameters.get_or_init(|| Parameters::collect(self))
    }

    pub fn interface(&self) -> &Interface {
        self.interface.get_or_init(|| Interface::detect(&self.model, self.roles()))
    }

    pub fn shapes(&self) -> &Shapes {
        self.shapes.get_or_init(|| Shapes::infer(&self.model, &self.given_shapes))
    }

    /// Neither needs the other, so each takes a core.
    pub fn interface_and_shapes(&self) -> (&Interface, &Shapes) {
        (parallel::beside(|| _ = self.shapes(), || self.interface()), self.shapes())
    }

    pub fn layers(&self) -> &Network {
        self.layers.get_or_init(|| Network::of(self))
    }

    /// The model as TensorFlow's own loaders need it, which is usually as it is. Its own nodes keep their ids.
    pub fn in_stock_tensorflow(&self) -> Result<&Self> {
        if !self.model.needs_converting() {
            return Ok(self);
        }
        let with_shapes = |model| Box::new(Self { given_shapes: self.given_shapes.clone(), ..Self::new(model) });
        self.stock.get_or_init(|| stock::convert(&self.model).map(with_shapes)).as_deref().map_err(Error::clone)
    }

    pub fn guide(&self) -> &Guide {
        self.guide.get_or_init(|| Guide::of(self))
    }

    pub fn ready(&self) -> Ready<'_> {
        Ready {
            roles: self.roles.get(),
            variables: self.variables.get(),
            parameters: self.parameters.get(),
            interface: self.interface.get(),
            shapes: self.shapes.get(),
            layers: self.layers.get(),
            guide: self.guide.get(),
        }
    }
}
