//! Reads a Home Assistant configuration into a [`Home`].
//!
//! Nothing that is missing or not understood stops it: each such thing becomes an [`Abstraction`]. Secrets are never
//! read.

mod actions;
mod automations;
mod blueprint_inputs;
mod conditions;
mod configuration;
mod device_types;
mod editor;
mod effects;
mod entities;
mod failures;
mod integrations;
mod passes;
mod purposes;
mod registry;
mod services;
mod targets;
mod template_rules;
mod templates;
mod triggers;
mod validation;
pub mod yaml;

use kripke_home::{Abstraction, EntityId, Expr, Home, Pc, RuleId};
use kripke_source::{FileId, Result, Sources, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use configuration::Configuration;
pub use editor::Editor;
use effects::WriteScope;
use entities::{Declarations, Definition};
use passes::{MAX_PASSES, PassFacts};
use registry::Registry;
use templates::Scope;
use yaml::{Loader, Node};

struct Lowering<'l, 's> {
    home: Home,
    loader: &'l mut Loader<'s>,
    registry: &'l Registry,
    declarations: Declarations,
    /// For each of the home's effects, its scopes before they are resolved.
    effect_scopes: Vec<Vec<WriteScope>>,
    /// All by entity id.
    helpers: FxHashMap<String, Node>,
    definitions: FxHashMap<String, Definition>,
    rules: FxHashMap<String, RuleId>,
    /// For each rule, its entity id, and its text or why there is none.
    bodies: Vec<(String, std::result::Result<Node, String>)>,
    /// Template entities with triggers of their own.
    triggered: Vec<(String, Node)>,
    /// Template entities that follow their value after a delay.
    delayed: Vec<(EntityId, Expr, Node)>,
    folder: std::path::PathBuf,
    /// By file name, each with its text if it could be read.
    custom_templates: FxHashMap<String, Option<std::rc::Rc<str>>>,
    previous_facts: PassFacts,
    facts: PassFacts,
    remarked: FxHashSet<(Option<RuleId>, String, Span)>,
    /// The automation that is being lowered.
    current: Option<RuleId>,
    first_instruction: Pc,
    scope: Scope,
    templates: templates::TemplateState,
    /// The tests of watched templates that depend on the time, each with the entity that holds its last result.
    sampled_tests: Vec<(EntityId, Expr, Span)>,
    /// The rules that have a handler or a caller.
    lowered_rules: FxHashSet<RuleId>,
    /// The rules whose code is being placed, each with its start if its code assumes no variables or trigger.
    calls: Vec<(RuleId, Option<Pc>)>,
    /// The number of `while` and `until` loops so far.
    unbounded_loop_count: usize,
    /// The trigger ids that the automation's conditions name.
    asked_ids: Vec<(String, Span)>,
}

/// `file` is a configuration, a package, a list of automations, or an empty source that stands for a folder. The
/// function `list_requested_names` gets its directory, and names entities to make even if no automation uses them.
pub fn read(
    sources: &mut Sources,
    file: FileId,
    list_requested_names: impl FnOnce(&mut Sources, &std::path::Path) -> Result<Vec<String>>,
) -> Result<Home> {
    let mut loader = Loader::new(sources);
    let configuration = Configuration::read(&mut loader, file)?;
    let requested_names = list_requested_names(loader.sources, &configuration.folder)?;
    let registry = Registry::read(loader.sources, &configuration.folder, configuration.root.span);
    let mut facts = PassFacts::default();
    for _ in 0..MAX_PASSES {
        let mut lowering = lower(&mut loader, &configuration, &registry, &requested_names, facts.clone())?;
        if !facts.merge(&lowering.facts, &lowering.home) {
            for (description, span) in std::mem::take(&mut lowering.loader.missing) {
                lowering.remark(description, span);
            }
            return Ok(lowering.home);
        }
    }
    Err(kripke_source::Diagnostic::general(format!(
        "the targets of the configuration did not converge in {MAX_PASSES} passes"
    )))
}

fn lower<'l, 's>(
    loader: &'l mut Loader<'s>,
    configuration: &Configuration,
    registry: &'l Registry,
    requested_names: &[String],
    previous_facts: PassFacts,
) -> Result<Lowering<'l, 's>> {
    let mut lowering = Lowering {
        home: Home::default(),
        registry,
        declarations: Declarations::default(),
        effect_scopes: Vec::new(),
        loader,
        helpers: FxHashMap::default(),
        definitions: FxHashMap::default(),
        rules: FxHashMap::default(),
        bodies: Vec::new(),
        triggered: Vec::new(),
        delayed: Vec::new(),
        folder: configuration.folder.clone(),
        custom_templates: FxHashMap::default(),
        previous_facts,
        facts: PassFacts::default(),
        remarked: FxHashSet::default(),
        current: None,
        first_instruction: 0,
        scope: Scope::default(),
        templates: templates::TemplateState::default(),
        sampled_tests: Vec::new(),
        lowered_rules: FxHashSet::default(),
        calls: Vec::new(),
        unbounded_loop_count: 0,
        asked_ids: Vec::new(),
    };
    lowering.home.has_unknown_latency = true;
    lowering.declare_entities(configuration);
    lowering.enrol(configuration)?;
    for rule in lowering.home.automations().collect::<Vec<_>>() {
        lowering.automation(rule);
    }
    lowering.lower_uncalled_scripts();
    lowering.current = None;
    lowering.record_integration_effects(configuration);
    lowering.record_cover_toggles();
    lowering.resolve_effects();
    requested_names.iter().for_each(|name| lowering.add_requested_entity(name));
    lowering.template_rules();
    Ok(lowering)
}

impl Lowering<'_, '_> {
    fn note(&mut self, rule: Option<RuleId>, what: String, span: Span) {
        if self.remarked.insert((rule, what.clone(), span)) {
            self.home.abstractions.push(Abstraction { rule, what, span });
        }
    }

    /// Records what makes the current automation inexact.
    fn abstracted(&mut self, what: String, span: Span) {
        self.note(self.current, what, span);
    }

    /// Records what was left out of the home, but of no automation's own steering.
    fn remark(&mut self, what: String, span: Span) {
        self.note(None, what, span);
    }

    /// Passes on an expression that steers a run, and records what is unknown in it.
    fn steering(&mut self, expr: Expr, role: &str, span: Span) -> Expr {
        self.unknown_in(&expr).into_iter().for_each(|unknown| self.abstracted(format!("{role} uses {unknown}"), span));
        expr
    }

    /// Records why the current automation can never run, unless the fault is in a script that it calls.
    fn flaw(&mut self, why: String, span: Span, stray_id: Option<String>) {
        match self.current.filter(|_| self.calls.len() <= 1) {
            Some(rule) => _ = self.home[rule].flaw.get_or_insert(kripke_home::Flaw { why, span, stray_id }),
            None => self.abstracted(format!("a script is taken to work, although {why}"), span),
        }
    }
}
