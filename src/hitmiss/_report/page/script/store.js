// A value that changes, and the functions that follow it.

/** @template {object} Value */
export class Store {
  /** @type {(() => void)[]} */
  #followers = [];

  /** @param {Value} value */
  constructor(value) {
    this.value = value;
  }

  /** @param {Partial<Value>} changes */
  update(changes) {
    this.value = { ...this.value, ...changes };
    for (const follower of this.#followers) follower();
  }

  /** @param {Partial<Value>} changes */
  updateIfNew(changes) {
    if (JSON.stringify({ ...this.value, ...changes }) !== JSON.stringify(this.value)) this.update(changes);
  }

  /** @param {() => void} follower */
  onChange(follower) {
    this.#followers.push(follower);
  }

  /**
   * Calls `follower` now, and after every change.
   * @param {() => void} follower
   */
  follow(follower) {
    this.onChange(follower);
    follower();
  }
}
