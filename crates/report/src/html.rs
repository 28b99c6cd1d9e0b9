//! The page: its data as JSON, with the script and the styles of `page/`.

use quick_xml::escape::escape;

use crate::text::inert;
use crate::{Document, Grade};

/// Each needs only those before it.
const MODULES: [&str; 11] = [
    include_str!("../page/dom.js"),
    include_str!("../page/source.js"),
    include_str!("../page/figures.js"),
    include_str!("../page/tables.js"),
    include_str!("../page/signals.js"),
    include_str!("../page/sequence.js"),
    include_str!("../page/stepper.js"),
    include_str!("../page/run.js"),
    include_str!("../page/timeline.js"),
    include_str!("../page/map.js"),
    include_str!("../page/main.js"),
];
const STYLES: &str = include_str!("../page/styles.css");
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:";

impl Document {
    /// One file that needs no other, and no network.
    pub fn html(&self) -> String {
        // With no `<`, no text can end the element.
        let data = serde_json::to_string(self).expect("it is plain data").replace('<', "\\u003c");
        // Put together, the modules need no imports.
        let paragraphs = MODULES.iter().flat_map(|module| module.split_inclusive("\n\n"));
        let script: String = paragraphs.filter(|paragraph| !paragraph.starts_with("import ")).collect();
        let title = escape(inert(self.parts.first().map_or("", |part| &part.name)));
        format!(
            r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="generator" content="kripke {}">
<link rel="icon" href="data:,">
<title>{title} - kripke</title>
<style>{STYLES}</style>
</head>
<body>
<pre id="plain">{}</pre>
<script type="application/json" id="data">{data}</script>
<script type="module">{script}</script>
</body>
</html>
"#,
            env!("CARGO_PKG_VERSION"),
            escape(self.verdicts()),
        )
    }

    /// For a viewer that runs no scripts.
    fn verdicts(&self) -> String {
        let mut out = String::new();
        for part in &self.parts {
            let mut entries: Vec<_> = part.entries.iter().filter(|entry| entry.grade != Grade::Overview).collect();
            entries.sort_by_key(|entry| entry.grade);
            out += &format!("{}\n", inert(&part.name));
            out.extend(
                entries
                    .iter()
                    .map(|one| inert(&format!("  {:9}  {}: {}", one.verdict, one.name, one.message())) + "\n"),
            );
        }
        out + "\nThe rest of this report needs its script. If it does not run here, save the file and open it.\n"
    }
}
