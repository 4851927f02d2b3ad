// Opens and closes editors. Closing one keeps its text until it is saved or discarded.

import { Editor } from "./editor.js";
import { focusItem, say } from "./screen.js";
import { $, state } from "./state.js";

export let editor = null;
const unsaved = new Map();

export function openEditor({ isNew = false } = {}) {
  const template = isNew ? $("#new-question") : $("#screen template.editor");
  if (!template) return;
  const waiting = unsaved.get(isNew ? "" : state.item.id);
  editor = waiting ?? new Editor(template, state.item, { isNew });
  say(waiting ? "These changes are not saved yet." : "");
  mount();
  editor.focus();
  editor.changed();
}

export function mount({ beside = false } = {}) {
  const other = $(".reading") ?? $("#screen > *");
  other.hidden = !beside;
  other.before(editor.form);
  document.body.classList.add("editing");
}

export function closeEditor({ forget = false } = {}) {
  if (!editor) return;
  const key = editor.isNew ? "" : editor.item.id;
  if (editor.dirty && !forget) unsaved.set(key, editor);
  else unsaved.delete(key);
  editor.form.nextElementSibling.hidden = false;
  editor.form.remove();
  editor = null;
  document.body.classList.remove("editing");
  focusItem();
}

addEventListener("beforeunload", (event) => {
  if (editor?.dirty || unsaved.size) event.preventDefault();
});
