// The page's data, as `src/document.rs` and `src/views.rs` write it.

type Grade = "broken" | "failed" | "warning" | "undecided" | "computed" | "note" | "passed" | "overview";

interface Part {
  name: string;
  remarks: string[];
  entries: Entry[];
  pictures: string[];
  excerpts: Record<string, Record<string, string> | undefined>;
}

interface Place {
  file: string;
  line: number;
  cell?: string;
}

interface Remark {
  text: string;
  place: Place;
}

interface Entry {
  grade: Grade;
  verdict: string;
  name: string;
  text: string;
  place: Place | null;
  places: Remark[];
  remarks: string[];
  meaning: string | null;
  hint: string | null;
  waiver: string | null;
  views: View[];
}

type View = Run | Bars | Table | Figure | Checklist | Timeline | RuleMap | Diff;

interface Diff {
  kind: "diff";
  title: string;
  text: string;
}

interface Bars {
  kind: "bars";
  title: string;
  bars: { name: string; value: number; text: string; remark: string }[];
  left_out: number;
}

interface Table {
  kind: "table";
  title: string;
  rows: string[][];
  left_out: number;
}

type Mark = "covered" | "passed" | "failed" | "untested";

interface Figure {
  kind: "figure";
  title: string;
  picture: number;
  nodes: number[];
  marks: [number, Mark][];
}

interface Checklist {
  kind: "checklist";
  heading: string[];
  rows: string[][];
  tests: { title: string; steps: number[]; passed: number; has_failed: boolean }[];
  left_out: number;
}

interface Signal {
  name: string;
  is_input: boolean;
  matters: boolean;
  depth?: number;
  at: number[];
  values: string[];
}

interface Message {
  channel: string;
  text: string;
  sent: [number, string];
  received: [number, string] | null;
}

interface Scene {
  title: string;
  picture: number;
  frames: [number[], number[]][];
}

interface Run {
  kind: "run";
  statements: { process: string; text: string; place: Place | null }[];
  steps: { statements: number[]; events?: string[]; output?: string }[];
  loop_start: number | null;
  left_out: { steps: number; before: number } | null;
  conclusion: string;
  standing: Remark[];
  signals: Signal[];
  truths: Signal[];
  messages: Message[];
  scenes: Scene[];
}

/** Places along it run from 0 to 1. */
interface Lanes {
  ticks: [number, string][];
  lanes: {
    name: string;
    is_rule: boolean;
    stretches: { from: number; to: number; text: string; is_active: boolean }[];
    moments: number[];
  }[];
  places: number[];
  gap: [number, number] | null;
  is_to_scale: boolean;
  points: number;
}

interface Timeline {
  kind: "timeline";
  title: string;
  moments: { time: string; actor: string; text: string; place: Place | null }[];
  layout: Lanes | null;
  conclusion: string;
}

interface RuleMap {
  kind: "map";
  entities: string[];
  rules: { name: string; place: Place; has_finding: boolean; triggers: number[]; reads: number[]; writes: number[] }[];
}

/** The position that the panels of a view share. */
interface Cursor {
  readonly position: number;
  readonly last: number;
  /** What a person calls a position. */
  name(position: number): string;
  go(position: number): void;
  /** Calls `listener` once the view is laid out, and after each move. */
  follow(listener: (position: number) => void): void;
}

type Child = Node | string | false | null | undefined;
