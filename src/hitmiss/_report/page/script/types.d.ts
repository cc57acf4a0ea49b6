// What Python puts in the page, and the records that the modules share.
//
// A *stop* is a position of the slider, by falling threshold. One more stop, `data.standing`, is the evaluation as it
// was given, which may rest on the model's own predictions or on a threshold for each class. A *label* is the number of
// a class, and the number of classes stands for none.

interface ReportData {
  standing: number;
  classes: string[];
  /** In a comparison, the old model's name and the new one's. */
  models?: [string, string];
  plot: { width: number; height: number };
  summary: SummaryData | null;
  slider: SliderData | null;
  command: CommandData | null;
  classTable: ClassTableData | null;
  classThresholds: ClassThresholdData | null;
  matrix: MatrixData | null;
  list: ListData | null;
  review: ReviewData | null;
  copies?: Copy[] | null;
}

/** A test item, the training item that it copies, and how that was found. */
type Copy = { item: string; train: string; by: string };

/** Every list is by stop. */
interface SummaryData {
  headlines: string[][];
  bars: { share: number; right: string; wrong: string }[][];
  metrics: Record<string, Metric>;
}

interface Metric {
  texts: string[];
  values: (number | null)[];
  isPercent: boolean;
  higherIsBetter: boolean;
}

/** Thresholds to choose from, falling, with the false positives and the false negatives at each. */
interface Candidates {
  thresholds: number[];
  errors: [number[], number[]];
  /** The false positives if no item were positive, and the false negatives if all were. */
  extremes: [number[], number[]] | null;
}

interface SliderData extends Candidates {
  texts: string[];
  /** Any threshold T with above < T <= upTo gives the stop's counts. Null is no limit. */
  sameCounts: { above: (number | null)[]; upTo: (number | null)[] } | null;
  span: [number, number];
  rates: Record<"recall" | "precision" | "fpr", (number | null)[]>;
  outcomes: string[];
  /** The stop nearest to the evaluation as it was given, and whether it has the same counts. */
  home: number;
  homeIsExact: boolean;
  direction: 1 | -1;
  /** To follow the word "at". Null when the evaluation has no threshold. */
  standingText: string | null;
  costs: Costs | null;
  prevalence: number | null;
  prevalenceSubject: string;
}

interface CommandData {
  isShell: boolean;
  /** What gives this report, and the same without the options that the page can change. */
  given: string;
  base: string;
  givenThreshold: string;
}

/** [stop, value, stop, value, ...]: where a value changes. It holds nothing before its first stop. */
type Series = number[];

interface ClassTableData {
  shortNames: string[];
  plurals: string[];
  worstFirst: number[];
  shown: number[];
  scarce: number[];
  /** By class: places in `texts` and `totals`. */
  series: Series[];
  texts: Record<string, string[]>;
  totals: Record<"tp" | "support" | "predicted", (number | null)[]>;
  fixed: Record<string, string[]>;
  intervals: Record<string, string[]>;
  /** By class: its negatives, and the ends of its precision's interval at a prevalence of a half. */
  evenOdds: { negatives: (number | null)[]; intervals: (number | null)[][]; positive: number | null } | null;
}

interface ClassThresholdData {
  /** By class, for the goal that the report was written with. */
  chosen: (number | null)[];
  texts: string[];
  goal: string;
  /** `above` is the highest threshold that no longer gives a candidate's counts. */
  candidates: (Candidates & { above: (number | null)[] })[] | null;
}

interface MatrixData {
  shown: number[];
  /** Off the diagonal, the largest first. */
  cells: { truth: number; pred: number; series: (number | null)[] }[];
  isComplete: boolean;
  noClassName: string | null;
  hasBackground: boolean;
  positive: number | null;
}

interface ListData {
  kinds: Kind[];
  causes: Cause[];
  rows: RowColumns;
  items: ItemColumns;
  layers: LayerColumns[];
  slicings: { title: string; bins: (string | null)[]; byRow: boolean; places: number[] }[];
  /** The errors behind a piece of advice, or in a group. */
  sets: { family: "advice" | "group"; title: string; rows: number[] }[];
  /** By stop: the errors that did not fit in the file. */
  leftOut: number[];
  /** By item: where its image is, relative to the page. */
  links: (string | null)[] | null;
  /** Whether every row fitted in the file. */
  isWhole: boolean;
  isBinary: boolean;
  picksAClass: boolean;
  hasPoses: boolean;
}

interface Kind {
  key: string;
  title: string;
  plural: string;
  isError: boolean;
  isGood: boolean;
}

interface Cause {
  key: string;
  title: string;
  meaning: string;
}

interface RowColumns {
  id: string[];
  item: number[];
  kind: number[];
  cause: number[];
  truth: number[];
  pred: number[];
  /** The former prediction, in a comparison. */
  oldPred: number[] | null;
  score: (number | null)[];
  suspicion: number[];
  first: number[];
  last: number[];
  standing: number[];
  /** The rows that are a second class for the very object of their label. */
  renames: number[];
  /** By layer: the row's box in it, or -1. */
  boxes: number[][];
  /** Of spans: each row's sentence in pieces, with the roles of the spans that hold each piece. */
  passages?: [text: string, roles: string][][];
}

interface ItemColumns {
  id: string[];
  hasIds: boolean;
  fileName: string[] | null;
  weight: number[] | null;
  size: (Size | null)[] | null;
  textColumn: string | null;
  columns: [name: string, values: string[]][];
}

interface LayerColumns {
  role: "truth" | "pred" | "old";
  title: string;
  /** By class. Null where the slider does not decide which boxes count. */
  thresholds: number[] | null;
  item: number[];
  label: number[];
  score: number[] | null;
  ignored: number[];
  corners: number[];
  /** SVG paths of masks, keypoints or rotated boxes. Later boxes may lack one. */
  outlines: string[] | null;
  /** Of a model's layer, by row: the IoU or OKS with the label, and the path of the keypoints' offsets. */
  overlaps?: (number | null)[];
  offsets?: Record<number, string>;
}

interface ReviewData {
  storageKey: string;
  sample: SampleData | null;
}

interface SampleData {
  rows: number[];
  /** The rows that stay false positives whatever their verdict. */
  unclearable: number[];
  population: string;
  threshold: number | null;
  /** By the number of wrong labels, then by the number of unsure verdicts. Null with weights. */
  estimates: string[][] | null;
}

/** By item. */
type EmbeddedImages = Record<number, { source: string; size: Size }>;

type Size = [width: number, height: number];
type Corners = [x1: number, y1: number, x2: number, y2: number];
type Costs = { fp: number; fn: number };

/** One prediction, object or item, over the stops at which it has one outcome and one cause. */
interface Row {
  index: number;
  /** The error_id; empty for what is no error. */
  id: string;
  item: number;
  kind: Kind;
  cause: Cause | null;
  truth: number;
  pred: number;
  oldPred: number | null;
  score: number | null;
  suspicion: number;
  renames: boolean;
  /** It holds from the first stop to the last, both included; and perhaps in the evaluation as it was given. */
  first: number;
  last: number;
  isStanding: boolean;
}

interface Box {
  layer: LayerColumns;
  index: number;
  label: number;
  score: number | null;
  isIgnored: boolean;
  corners: Corners;
}

interface Decision {
  stop: number;
  /** A typed threshold that gives the same counts as the stop. */
  typed: number | null;
  costs: Costs | null;
  prevalence: number | null;
}

/** An empty text lets every row through. `kind` is then every kind of error. */
interface Filters {
  kind: string;
  label: string;
  cause: string;
  slice: string;
  group: string;
  advice: string;
  verdict: string;
  search: string;
  cells: string;
  /** "came" or "went", since the threshold moved. */
  change: string;
}

/** Some cells of the confusion matrix. */
interface CellFilter {
  title: string;
  includes: (truth: number, pred: number) => boolean;
  count: number;
}

type VerdictName = "model_wrong" | "label_wrong" | "unsure";
type Verdict = { verdict: VerdictName; label: string; what?: string };
/** Undefined stands for no verdict. */
type Changes = Map<Row, Verdict | undefined>;
type Action = { title: string; before: Changes; after: Changes };
