//! BDDs on OxiDD, in a manager that grows and reorders itself.
//!
//! OxiDD's managers have a fixed size. So when one is crowded, the live diagrams are copied out, perhaps sifted, and
//! built again in another, and every handle is pointed at its copy.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::time::{Duration, Instant};

use dashu_int::UBig;
use kripke_model::Stop;
use oxidd::bcdd::{BCDDFunction, BCDDManagerRef};
use oxidd::util::AllocResult;
use oxidd::{BooleanFunction, BooleanFunctionQuant, BooleanOperator, Manager, ManagerRef};

use super::nodes;
use super::sifting::Forest;

/// In nodes. A small manager starts at once and stays in the processor's cache.
const FIRST_CAPACITY: usize = 1 << 16;
const GROWTH: usize = 4;
/// With its share of the tables and of a copy for sifting.
const NODE_BYTES: usize = 64;
/// For the tables of its two levels, in the manager and in a copy.
const SLOT_BYTES: usize = 1024;
/// Collecting garbage forgets all results, so a manager below this size grows if it has to do so often.
const ROOMY: usize = 1 << 20;
const FIRST_SIFT: usize = 4000;
const HEAD_START: Duration = Duration::from_millis(10);

/// A latch or an input. Its two variables stay side by side.
pub type Slot = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Var {
    pub slot: Slot,
    pub is_next: bool,
}

struct Root {
    function: BCDDFunction,
    /// A set of variables to quantify is built anew after a move, so that it has no say in the order.
    variables: Option<Vec<Var>>,
}

#[derive(Clone)]
pub struct Bdd(Rc<RefCell<Root>>);

impl Bdd {
    fn get(&self) -> std::cell::Ref<'_, BCDDFunction> {
        std::cell::Ref::map(self.0.borrow(), |root| &root.function)
    }

    pub fn is_false(&self) -> bool {
        !self.get().satisfiable()
    }

    pub fn is_true(&self) -> bool {
        self.get().valid()
    }

    pub fn size(&self) -> usize {
        nodes::survey(&self.get(), |_| {})
    }
}

impl PartialEq for Bdd {
    fn eq(&self, other: &Self) -> bool {
        *self.get() == *other.get()
    }
}

struct Store {
    manager: BCDDManagerRef,
    capacity: usize,
    /// From the top down, and the reverse.
    order: Vec<Slot>,
    positions: Vec<u32>,
    collections: u32,
}

impl Store {
    fn new(capacity: usize, order: Vec<Slot>) -> Self {
        let manager = oxidd::bcdd::new_manager(capacity, capacity / 2, 1);
        manager.with_manager_exclusive(|manager| manager.add_vars(2 * order.len() as u32));
        let mut positions = vec![0; order.len()];
        order.iter().zip(0..).for_each(|(&slot, position)| positions[slot as usize] = position);
        Self { manager, capacity, order, positions, collections: 0 }
    }

    fn level(&self, variable: Var) -> u32 {
        2 * self.positions[variable.slot as usize] + u32::from(variable.is_next)
    }

    fn cube(&self, literals: impl Iterator<Item = (Var, bool)>) -> AllocResult<BCDDFunction> {
        nodes::cube(&self.manager, literals.map(|(variable, value)| (self.level(variable), value)).collect())
    }
}

pub struct Diagrams<'a> {
    store: RefCell<Store>,
    roots: RefCell<Vec<Weak<RefCell<Root>>>>,
    /// Asked before each operation, with the bytes in use.
    may_go_on: &'a dyn Fn(usize) -> Result<(), Stop>,
    most_nodes: usize,
    /// Sifting is next due at this many live nodes.
    crowd: Cell<usize>,
    /// How long sifting may take, as a share of the time spent otherwise.
    zeal: f64,
    began: Instant,
    time_sifting: Cell<Duration>,
}

impl<'a> Diagrams<'a> {
    pub fn new(
        order: Vec<Slot>,
        zeal: f64,
        memory: usize,
        may_go_on: &'a dyn Fn(usize) -> Result<(), Stop>,
    ) -> Result<Self, Stop> {
        let capacity = FIRST_CAPACITY.max((16 * order.len()).next_power_of_two());
        let memory = memory.checked_sub(SLOT_BYTES * order.len()).ok_or(Stop::OutOfMemory)?;
        if capacity > FIRST_CAPACITY.max(memory / NODE_BYTES) {
            return Err(Stop::OutOfMemory);
        }
        Ok(Self {
            store: RefCell::new(Store::new(capacity, order)),
            roots: RefCell::default(),
            may_go_on,
            most_nodes: (memory / NODE_BYTES).min(1 << 30),
            crowd: Cell::new(FIRST_SIFT),
            zeal,
            began: Instant::now(),
            time_sifting: Cell::default(),
        })
    }

    fn adopt(&self, function: BCDDFunction) -> Bdd {
        let (root, mut roots) = (Rc::new(RefCell::new(Root { function, variables: None })), self.roots.borrow_mut());
        if roots.len() == roots.capacity() {
            roots.retain(|root| root.strong_count() > 0);
            let live = roots.len();
            roots.reserve(live + 64);
        }
        roots.push(Rc::downgrade(&root));
        Bdd(root)
    }

    fn apply(&self, operation: impl Fn(&Store) -> AllocResult<BCDDFunction>) -> Result<Bdd, Stop> {
        let mut has_failed = false;
        loop {
            let store = self.store.borrow();
            (self.may_go_on)(store.capacity * NODE_BYTES / 2)?;
            let is_crowded =
                store.manager.with_manager_shared(|manager| manager.approx_num_inner_nodes()) > store.capacity / 4 * 3;
            if !is_crowded && let Ok(function) = operation(&store) {
                return Ok(self.adopt(function));
            }
            drop(store);
            self.make_room(has_failed)?;
            has_failed = true;
        }
    }

    fn make_room(&self, must_grow: bool) -> Result<(), Stop> {
        let mut store = self.store.borrow_mut();
        let live = store.manager.with_manager_shared(|manager| {
            manager.gc();
            manager.num_inner_nodes()
        });
        store.collections += 1;
        let wants_to_grow = must_grow || live > store.capacity / 4 || store.collections > 4 && store.capacity < ROOMY;
        let capacity = if wants_to_grow {
            (GROWTH * store.capacity).min(self.most_nodes).max(store.capacity)
        } else {
            store.capacity
        };
        if capacity == store.capacity && (must_grow || live > capacity / 8 * 5) {
            return Err(Stop::OutOfMemory);
        }
        let is_sift_due = live > self.crowd.get();
        if capacity > store.capacity || is_sift_due {
            self.relocate(&mut store, capacity, is_sift_due)?;
        }
        Ok(())
    }

    fn relocate(&self, store: &mut Store, capacity: usize, sifts: bool) -> Result<(), Stop> {
        let roots: Vec<_> = self.roots.borrow().iter().filter_map(Weak::upgrade).collect();
        let (functions, cubes): (Vec<_>, Vec<_>) = roots.iter().partition(|root| root.borrow().variables.is_none());
        let mut forest = Forest::new(store.order.clone());
        let edges =
            nodes::copy_out(&store.manager, functions.iter().map(|root| root.borrow().function.clone()), &mut forest);
        if sifts {
            let (started, before) = (Instant::now(), forest.size());
            let allowance = (self.began.elapsed() - self.time_sifting.get() + HEAD_START).mul_f64(self.zeal);
            // Sifting that pays may go on for longer.
            forest.sift(&edges, |size| {
                let gain = (before as f64 / size as f64).powi(3).min(50.0);
                (self.may_go_on)(capacity * NODE_BYTES).map(|()| started.elapsed() < allowance.mul_f64(gain))
            })?;
            self.time_sifting.set(self.time_sifting.get() + started.elapsed());
        }
        let fresh = Store::new(
            capacity.max((4 * forest.size()).next_power_of_two().min(self.most_nodes)),
            forest.order().to_vec(),
        );
        let copies = nodes::copy_in(&fresh.manager, &forest, &edges).map_err(|_| Stop::OutOfMemory)?;
        let cube = |root: &&Rc<RefCell<Root>>| {
            fresh.cube(root.borrow().variables.iter().flatten().map(|&variable| (variable, true)))
        };
        let rebuilt: Vec<_> = cubes.iter().map(cube).collect::<AllocResult<_>>().map_err(|_| Stop::OutOfMemory)?;
        functions
            .into_iter()
            .zip(copies)
            .chain(cubes.into_iter().zip(rebuilt))
            .for_each(|(root, copy)| root.borrow_mut().function = copy);
        if sifts {
            self.crowd.set(FIRST_SIFT.max(2 * fresh.manager.with_manager_shared(|manager| manager.num_inner_nodes())));
        }
        *store = fresh;
        Ok(())
    }

    pub fn constant(&self, truth: bool) -> Bdd {
        self.adopt(self.store.borrow().manager.with_manager_shared(if truth {
            BCDDFunction::t
        } else {
            BCDDFunction::f
        }))
    }

    pub fn cube(&self, literals: impl Iterator<Item = (Var, bool)> + Clone) -> Result<Bdd, Stop> {
        self.apply(|store| store.cube(literals.clone()))
    }

    /// A set of variables to quantify.
    pub fn set_of(&self, variables: Vec<Var>) -> Result<Bdd, Stop> {
        let cube = self.cube(variables.iter().map(|&variable| (variable, true)))?;
        cube.0.borrow_mut().variables = Some(variables);
        Ok(cube)
    }

    pub fn not(&self, a: &Bdd) -> Bdd {
        self.adopt(a.get().not().expect("negation makes no node"))
    }

    pub fn and(&self, a: &Bdd, b: &Bdd) -> Result<Bdd, Stop> {
        self.apply(|_| a.get().and(&b.get()))
    }

    pub fn without(&self, a: &Bdd, b: &Bdd) -> Result<Bdd, Stop> {
        self.apply(|_| b.get().imp_strict(&a.get()))
    }

    pub fn or(&self, a: &Bdd, b: &Bdd) -> Result<Bdd, Stop> {
        self.apply(|_| a.get().or(&b.get()))
    }

    pub fn xor(&self, a: &Bdd, b: &Bdd) -> Result<Bdd, Stop> {
        self.apply(|_| a.get().xor(&b.get()))
    }

    pub fn choice(&self, test: &Bdd, a: &Bdd, b: &Bdd) -> Result<Bdd, Stop> {
        self.apply(|_| test.get().ite(&a.get(), &b.get()))
    }

    pub fn exists(&self, a: &Bdd, variables: &Bdd) -> Result<Bdd, Stop> {
        self.apply(|_| a.get().exists(&variables.get()))
    }

    pub fn and_exists(&self, a: &Bdd, b: &Bdd, variables: &Bdd) -> Result<Bdd, Stop> {
        self.apply(|_| a.get().apply_exists(BooleanOperator::And, &b.get(), &variables.get()))
    }

    /// For a diagram over only present variables, or only next ones: the same over the others.
    pub fn swap_moments(&self, a: &Bdd) -> Result<Bdd, Stop> {
        self.apply(|_| nodes::swap_moments(&a.get()))
    }

    /// A diagram that agrees with `a` where `care` is true, and is usually smaller.
    pub fn simplified(&self, a: &Bdd, care: &Bdd) -> Result<Bdd, Stop> {
        self.apply(|_| nodes::simplified(&a.get(), &care.get()))
    }

    /// In rising order.
    pub fn support(&self, a: &Bdd) -> Vec<Var> {
        let store = self.store.borrow();
        let mut levels = Vec::new();
        nodes::survey(&a.get(), |level| levels.push(level));
        levels.sort_unstable();
        levels.dedup();
        let mut support: Vec<Var> = levels
            .into_iter()
            .map(|level| Var { slot: store.order[level as usize / 2], is_next: level % 2 == 1 })
            .collect();
        support.sort_unstable();
        support
    }

    pub fn position(&self, slot: Slot) -> u32 {
        self.store.borrow().positions[slot as usize]
    }

    /// Changes as few of the slots' values as it easily can to bring them into the set, which must not be empty. Says
    /// whether they were in it.
    pub fn move_into(&self, set: &Bdd, values: &mut [bool]) -> bool {
        let (store, mut was_inside) = (self.store.borrow(), true);
        nodes::descend(&set.get(), |level, is_open| {
            let value = &mut values[store.order[level as usize / 2] as usize];
            was_inside &= is_open[usize::from(*value)];
            *value ^= !is_open[usize::from(*value)];
            *value
        });
        was_inside
    }

    /// The members of a set that is over this many variables.
    pub fn count(&self, set: &Bdd, variables: usize) -> UBig {
        nodes::count(&set.get(), variables)
    }
}
