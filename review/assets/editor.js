// The form for a question or a session. It sends only what was changed, so the rest keeps its exact text.

import { call } from "./api.js";
import { $, $$ } from "./state.js";

const PREVIEW_DELAY_MS = 60;

export class Editor {
  // `item` is what the changes apply to or, for a new question, what lends it a background.
  constructor(template, item, { isNew = false } = {}) {
    Object.assign(this, { item, isNew, form: template.content.firstElementChild.cloneNode(true) });
    if (isNew && item?.attribute) this.field("attribute").value = item.attribute;
    this.typed = new Map($$("[name=content]", this.form).map((field) => [field, field.value]));
    this.turnCount = this.typed.size;
    this.initial = this.read();
    this.form.addEventListener("submit", (event) => event.preventDefault());
    this.form.addEventListener("input", ({ target }) => {
      if (target.name === "quote") this.labelledField = null;
      this.changed();
    });
    this.form.addEventListener("click", ({ target }) => {
      if (target.matches("[data-add]")) this.addRow();
      if (target.matches("[data-remove]")) this.removeRow(target.closest("fieldset"));
    });
  }

  field(name, within = this.form) {
    return $(`[name=${name}]`, within);
  }

  get dirty() {
    return Object.keys(this.differences()).length > 0;
  }

  get changes() {
    if (this.isNew) return this.read();
    const changes = this.differences();
    // Untouched turns come from the record, which after a conflict holds the other reviewer's work.
    if (changes.turns && this.item.record.turns.length === this.turnCount) {
      $$("[name=content]", this.form).forEach((field, place) => {
        const untouched = this.typed.get(field) === field.value;
        if (untouched) changes.turns[place].content = this.item.record.turns[field.parentNode.dataset.turn].content;
      });
    }
    return changes;
  }

  differences() {
    const differs = ([name, value]) => JSON.stringify(value) !== JSON.stringify(this.initial[name]);
    return Object.fromEntries(Object.entries(this.read()).filter(differs));
  }

  read() {
    const values = (names, within) =>
      Object.fromEntries(names.map((name) => [name, this.field(name, within).value.trim() || null]));
    const rows = $$(".list fieldset", this.form);
    if (this.form.dataset.what === "session") return { turns: rows.map((row) => this.turn(row)), span: this.span() };
    const fact = (row) => ({
      key: Number(row.dataset.key) || null,
      ...values(["speaker", "happened", "told"], row),
      statement: this.field("statement", row).value,
      value: this.field("value", row).value,
    });
    return {
      text: this.field("text").value,
      ...values(["type", "attribute", "asked", "free_answer"]),
      derivation: values(["operation", ...$$("[data-field]", this.form).map((part) => part.dataset.field)]),
      facts: rows.map(fact),
    };
  }

  turn(row) {
    const has_answer = this.field("has_answer", row)?.checked ?? false;
    return { role: this.field("role", row).value, content: this.field("content", row).value, has_answer };
  }

  span() {
    const quote = this.field("quote")?.value.trim();
    const turn = $$("[name=content]", this.form).indexOf(this.labelledField);
    return quote ? { quote, turn: turn < 0 ? null : turn } : null;
  }

  labelSelection() {
    const field = document.activeElement;
    const words = field.name === "content" && field.value.slice(field.selectionStart, field.selectionEnd).trim();
    if (!words || !this.field("quote")) return false;
    this.field("quote").value = words;
    this.labelledField = field;
    this.changed();
    return true;
  }

  addRow() {
    const row = $("template", this.form).content.firstElementChild.cloneNode(true);
    const last = $$("[name=role]", this.form).at(-1);
    if (last?.value === "user") this.field("role", row).value = "assistant";
    $(".list", this.form).append(row);
    $("textarea", row).focus();
    this.changed();
  }

  removeRow(row) {
    const neighbour = row.nextElementSibling ?? row.previousElementSibling;
    row.remove();
    this.changed();
    (neighbour ? $("textarea", neighbour) : $("[data-add]", this.form)).focus();
  }

  focus() {
    const labelled = this.isNew ? -1 : (this.item.record.turns?.findIndex((turn) => turn.has_answer) ?? -1);
    const field = $(`[data-turn="${labelled}"] textarea`, this.form) ?? $("textarea", this.form);
    field.focus();
    field.setSelectionRange(field.value.length, field.value.length);
    field.scrollIntoView({ block: "center" });
  }

  changed() {
    for (const part of $$("[data-field]", this.form)) {
      part.hidden = !this.field("operation").selectedOptions[0].dataset.fields.split(" ").includes(part.dataset.field);
    }
    const list = $(".list[data-most]", this.form);
    if (list) $("[data-add]", this.form).disabled = list.children.length >= Number(list.dataset.most);
    clearTimeout(this.timer);
    if (!this.isNew || this.dirty) this.timer = setTimeout(() => this.preview(), PREVIEW_DELAY_MS);
  }

  async preview() {
    const mine = (this.latest = Symbol());
    const fields = { id: this.item?.id, new: this.isNew, changes: this.changes, passed: [] };
    const reply = await call("preview", fields).catch(() => null); // saving reports a lost server
    if (reply && mine === this.latest) $(".preview", this.form).innerHTML = reply.html;
  }
}
