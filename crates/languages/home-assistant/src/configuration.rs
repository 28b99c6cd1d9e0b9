//! A configuration's sections, gathered from its packages, with blueprints filled in.

use std::path::{Path, PathBuf};

use kripke_source::{Diagnostic, FileId, Result, Span};

use crate::yaml::{Content, Loader, Node};

/// The domain of a package that could not be read.
pub const PACKAGE: &str = "packages";

const MAIN_FILE: &str = "configuration.yaml";
/// The number of directories above a file in which its `configuration.yaml` is looked for.
const MAX_PART_DEPTH: usize = 3;

pub struct Configuration {
    /// Each section's domain and content, in order.
    pub sections: Vec<(String, Node)>,
    pub folder: PathBuf,
    /// All of the first file.
    pub root: Node,
    /// Whether the first file is a `configuration.yaml`, and not a part of one.
    pub is_whole: bool,
    /// Whether the first file is a part, in or below the directory of a `configuration.yaml` that is not read.
    pub has_unread_parent: bool,
}

fn is_automation(node: &Node) -> bool {
    node.has("use_blueprint")
        || (node.has("trigger") || node.has("triggers")) && (node.has("action") || node.has("actions"))
}

impl Configuration {
    /// `file` is a configuration, a package, a list of automations, or an empty source that stands for a folder.
    pub fn read(loader: &mut Loader, file: FileId) -> Result<Self> {
        let (path, start) = (loader.sources.path(file).to_owned(), Span { file, start: 0, end: 0 });
        let (folder, root) = if path.is_dir() {
            let places =
                ["configuration.yaml", "config/configuration.yaml", "automations.yaml"].map(|name| path.join(name));
            let Some(main) = places.iter().find(|place| place.is_file()) else {
                return Err(Diagnostic::general(format!(
                    "the folder `{}` has no configuration.yaml or automations.yaml",
                    path.display()
                ))
                .hint("a folder is read as a Home Assistant configuration"));
            };
            let file = loader
                .sources
                .include(main)
                .map_err(|error| Diagnostic::general(format!("cannot read `{}`: {error}", main.display())))?;
            (main.with_file_name(""), loader.parse(file)?)
        } else {
            (path.with_file_name(""), loader.parse(file)?)
        };
        let is_whole = loader.sources.path(root.span.file).ends_with(MAIN_FILE) || path.ends_with(MAIN_FILE);
        let has_main_file = |directory: &Path| directory.join(MAIN_FILE).is_file();
        let has_unread_parent = !is_whole
            && path.canonicalize().is_ok_and(|path| path.ancestors().skip(1).take(MAX_PART_DEPTH).any(has_main_file));
        let mut configuration = Self { sections: Vec::new(), folder, root: root.clone(), is_whole, has_unread_parent };
        match &root.content {
            Content::Map(_) if root.has("blueprint") && is_automation(&root) => {
                return Err(Diagnostic::at(start, "this is a blueprint, which has no meaning without its inputs")
                    .hint("check the folder whose automations use it"));
            }
            Content::Map(_) if !is_automation(&root) => configuration.add(&root),
            Content::Map(_) | Content::List(_) => {
                configuration.sections.push(("automation".to_owned(), root.clone()));
                // Beside a bare list, the editor keeps its scripts and scenes under these names.
                for (domain, name) in [("script", "scripts.yaml"), ("scene", "scenes.yaml")] {
                    let beside = configuration.folder.join(name);
                    if beside.is_file() && beside != path {
                        configuration.sections.push((domain.to_owned(), loader.include(&beside, start)?));
                    }
                }
            }
            Content::Scalar(kripke_home::Value::None) => {}
            _ => return Err(Diagnostic::at(root.span, "this is neither a configuration nor a list of automations")),
        }
        Ok(configuration)
    }

    fn add(&mut self, root: &Node) {
        for (key, content) in root.named() {
            self.sections.push((key.split(' ').next().unwrap_or_default().to_owned(), content.clone()));
        }
        let core = root.get("homeassistant");
        let packages = core.and_then(|core| core.get(PACKAGE));
        let each = packages.map_or(&[][..], Node::entries).iter().map(|(_, package)| package);
        // A key is absent where `<<` merges a file that was not read.
        let keys = [root].into_iter().chain(core).chain(packages).flat_map(Node::entries).map(|(key, _)| key);
        let absent = core.into_iter().chain(packages).chain(each.clone()).chain(keys).filter(|node| node.is_absent());
        self.sections.extend(absent.map(|node| (PACKAGE.to_owned(), node.clone())));
        each.for_each(|package| self.add(package));
    }

    fn of(&self, domain: &str) -> impl Iterator<Item = &Node> {
        self.sections.iter().filter(move |(own, _)| own == domain).map(|(_, content)| content)
    }

    /// The items of a domain that is a list.
    pub fn items(&self, domain: &str) -> Vec<Node> {
        self.of(domain)
            .flat_map(Node::items)
            .flat_map(Node::items)
            .filter(|item| !item.entries().is_empty())
            .cloned()
            .collect()
    }

    /// The entries of a domain that is a map.
    pub fn entries(&self, domain: &str) -> Vec<(String, Node)> {
        self.of(domain).flat_map(Node::items).flat_map(Node::named).map(|(name, node)| (name, node.clone())).collect()
    }

    /// The automations and then the scripts, each with its domain, and a script with its key.
    pub fn rules(&self) -> impl Iterator<Item = (&'static str, Option<String>, Node)> + use<> {
        let automations = self.items("automation").into_iter().map(|node| ("automation", None, node));
        automations.chain(self.entries("script").into_iter().map(|(key, node)| ("script", Some(key), node)))
    }

    /// The automation or script with its blueprint filled in, or why it cannot be.
    pub fn instance(
        &self,
        loader: &mut Loader,
        domain: &str,
        node: &Node,
    ) -> Result<std::result::Result<Node, String>> {
        let Some(usage) = node.get("use_blueprint") else { return Ok(Ok(node.clone())) };
        let name = usage.word("path").unwrap_or_default();
        let within = Path::new("blueprints").join(domain).join(name.trim());
        // A file of automations may lie a folder or two below the configuration.
        let above = |folder: &PathBuf| {
            Some(if folder.file_name().is_some() { folder.with_file_name("") } else { folder.join("..") })
        };
        let folders = std::iter::successors(Some(self.folder.clone()), above).take(3);
        let Some(path) = folders.clone().map(|folder| folder.join(&within)).find(|path| path.is_file()) else {
            return Ok(Err(format!("its blueprint {} is missing", name.trim())));
        };
        for folder in folders.map(|folder| folder.join("blueprints")) {
            if folder.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                let _ = loader.sources.allow(&folder);
            }
        }
        let blueprint = loader.include(&path, usage.span)?;
        if blueprint.is_absent() {
            return Ok(Err(format!("its blueprint {} could not be read", name.trim())));
        }
        let inputs = crate::blueprint_inputs::resolve_inputs(&blueprint, usage);
        Ok(Ok(Node::merged(blueprint.filled(&inputs).entries().iter().chain(node.entries()).cloned(), node.span)))
    }
}
