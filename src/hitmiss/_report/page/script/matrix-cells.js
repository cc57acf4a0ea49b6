// The counts of the confusion matrix at the current stop, and each of them in words.

import { classMetric, classTotal } from "./class-metrics.js";
import { data, NO_CLASS, required } from "./data.js";
import { valueNow } from "./decision.js";
import { amount } from "./format.js";

/** Stands for all the classes that are not shown, so that every row and column adds up. */
export const OTHERS = NO_CLASS + 1;

const ROUNDING_ERROR = 1e-9; // what is left of a difference between equal sums of weights

/**
 * The cells behind each count of a class.
 * @type {Record<string, (label: number) => CellFilter>}
 */
export const CLASS_COUNTS = {
  tp: (label) => ({
    title: `True positives of ${data.classes[label]}`,
    includes: (truth, pred) => truth === label && pred === label,
    count: classTotal(label, "tp"),
  }),
  fp: (label) => ({
    title: `False positives of ${data.classes[label]}`,
    includes: (truth, pred) => truth !== label && pred === label,
    count: classTotal(label, "predicted") - classTotal(label, "tp"),
  }),
  fn: (label) => ({
    title: `False negatives of ${data.classes[label]}`,
    includes: (truth, pred) => truth === label && pred !== label,
    count: classTotal(label, "support") - classTotal(label, "tp"),
  }),
};

/**
 * What a value of the list's filter stands for at the current stop; null if it names no cell.
 * @param {string} value a count of a class, as "fp_3"; or a cell's `filterValue`
 * @returns {CellFilter | null}
 */
export function cellFilter(value) {
  if (!data.classTable || !/^(tp|fp|fn|\d+)(_\d+)+$/.test(value)) return null;
  const [first, ...rest] = value.split("_");
  const [truth, pred, ...shown] = [first, ...rest].map(Number);
  if (first in CLASS_COUNTS) return pred < NO_CLASS ? CLASS_COUNTS[first](pred) : null;
  if (!data.matrix || Math.min(truth, pred) >= NO_CLASS || Math.max(truth, pred) > OTHERS) return null;
  if (shown.some((label) => label >= NO_CLASS)) return null;
  const cells = new MatrixCells(data.matrix);
  cells.labels = shown;
  /** @param {number} label @param {number} wanted */
  const fits = (label, wanted) => (wanted === OTHERS ? label < NO_CLASS && !shown.includes(label) : label === wanted);
  return {
    title: `${cells.nameOf(truth)} → ${cells.nameOf(pred)}`,
    includes: (rowTruth, rowPred) => fits(rowTruth, truth) && fits(rowPred, pred),
    count: cells.count(truth, pred),
  };
}

export class MatrixCells {
  /** @param {MatrixData} matrix */
  constructor(matrix) {
    this.matrix = matrix;
    this.series = new Map(matrix.cells.map(({ truth, pred, series }) => [`${truth},${pred}`, series]));
    /** The classes that are shown. */
    this.labels = matrix.shown;
  }

  /** @param {number} label */
  nameOf(label) {
    return label === OTHERS ? "(other classes)" : (data.classes[label] ?? this.matrix.noClassName);
  }

  /**
   * NaN where the file does not hold it.
   * @param {number} truth
   * @param {number} pred
   * @returns {number}
   */
  count(truth, pred) {
    const listed = [...this.labels, NO_CLASS];
    if (pred === OTHERS) {
      const shown = listed.map((each) => this.count(truth, each));
      return remainder(classTotal(truth, "support"), shown);
    }
    if (truth === OTHERS) {
      const shown = listed.map((each) => this.count(each, pred));
      return remainder(classTotal(pred, "predicted"), shown);
    }
    if (truth === pred) return classTotal(truth, "tp");
    const series = this.series.get(`${truth},${pred}`);
    if (series) return valueNow(series) ?? Number.NaN;
    return this.matrix.isComplete ? 0 : Number.NaN;
  }

  /**
   * The cell as a value of the list's filter. The other classes are known by those that are shown.
   * @param {number} truth
   * @param {number} pred
   */
  filterValue(truth, pred) {
    return [truth, pred, ...([truth, pred].includes(OTHERS) ? this.labels : [])].join("_");
  }

  /**
   * Without a `pred` it is about the row, and without a `truth` about the column.
   * @param {number | null} truth
   * @param {number | null} pred
   */
  sentence(truth, pred) {
    if (truth === null) return precisionSentence(required(pred));
    if (pred === null) return recallSentence(truth);
    const count = this.count(truth, pred);
    if (Number.isNaN(count)) return "This cell is not in the file for this threshold.";
    const were = count === 1 ? "was" : "were";
    const called = data.classes[pred];
    if (truth === NO_CLASS) return `${amount(count)} of the boxes called ${called} matched no object.`;
    if (truth === OTHERS) return `${amount(count)} of those called ${called} ${were} of a class that is not shown.`;
    const subject = `${amount(count)} of ${classMetric(truth, "support")} ${pluralOf(truth)}`;
    if (pred === NO_CLASS) return `${subject} ${this.matrix.hasBackground ? `${were} not found` : "got no answer"}.`;
    if (pred === OTHERS) return `${subject} ${were} given a class that is not shown.`;
    return `${subject} ${were} ${truth === pred ? "rightly " : ""}called ${called}.`;
  }

  /**
   * Some classes, and then those that they are confused with most.
   * @param {number[]} leading
   */
  withConfused(leading) {
    const involved = this.matrix.cells.filter(({ truth, pred }) => leading.includes(truth) || leading.includes(pred));
    const labels = new Set([...leading, ...involved.flatMap(({ truth, pred }) => [truth, pred])]);
    labels.delete(NO_CLASS);
    return [...labels].slice(0, this.matrix.shown.length);
  }
}

/**
 * @param {number} total
 * @param {number[]} parts
 */
function remainder(total, parts) {
  const rest = parts.reduce((left, part) => left - part, total);
  return rest <= ROUNDING_ERROR * total ? 0 : rest;
}

/** @param {number} label */
function pluralOf(label) {
  return required(data.classTable).plurals[label];
}

/** @param {number} label */
function recallSentence(label) {
  const [found, all, recall] = ["tp", "support", "recall"].map((name) => classMetric(label, name));
  return `Recall of ${data.classes[label]}: ${found} found ÷ ${all} ${pluralOf(label)} in this row = ${recall}.`;
}

/** @param {number} label */
function precisionSentence(label) {
  const [right, all, precision] = ["tp", "predicted", "precision"].map((name) => classMetric(label, name));
  const name = data.classes[label];
  return `Precision of ${name}: ${right} right ÷ ${all} called ${name} in this column = ${precision}.`;
}
