// What only the browser can do: place the pointer, take dropped folders, and keep the focus.
window.kinetics = {
  pointer(event, emit) {
    if (event.button > 0) return;
    const frame = event.currentTarget;
    if (event.type === "pointerdown") frame.setPointerCapture(event.pointerId);
    const toDrawing = frame.querySelector("svg").getScreenCTM().inverse();
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(toDrawing);
    emit(at.x, at.y, event.shiftKey, event.buttons === 1);
  },

  paint(id, properties) {
    Object.assign(getHtmlElement(id) ?? {}, properties);
  },

  key(event, emit) {
    if (!/^(Arrow|Page|Enter$| $)/.test(event.key)) return;
    event.preventDefault();
    emit(event.key);
  },

  // A screen is built anew after each change. Find the control of the same name, and keep it
  // where it was in the window.
  refocus() {
    requestAnimationFrame(() => {
      const last = kinetics.focused;
      if (document.activeElement !== document.body || !last || last.element.isConnected) return;
      const found = document.querySelector(`.k-body [aria-label="${CSS.escape(last.name)}"]`);
      if (!found) return;
      document.querySelector(".k-body").scrollBy(0, found.getBoundingClientRect().top - last.top);
      const control = "[tabindex], input, button";
      (found.matches(control) ? found : found.querySelector(control))?.focus({ preventScroll: true });
    });
  },

  remember(element) {
    if (!element?.isConnected) return;
    const top = element.getBoundingClientRect().top;
    kinetics.focused = { element, name: element.getAttribute("aria-label"), top };
  },

  uploaded(id) {
    document.body.classList.remove("k-uploading");
    if (getElement(id)) runMethod(id, "reset", []);
  },

  async filesIn(entry) {
    if (entry.name.startsWith(".")) return [];
    if (entry.isFile) return [await new Promise((done, fail) => entry.file(done, fail))];
    const reader = entry.createReader();
    const files = [];
    for (let batch; (batch = await new Promise((done) => reader.readEntries(done))).length; ) {
      for (const inner of batch) files.push(...(await kinetics.filesIn(inner)));
    }
    return files;
  },
};

addEventListener("focusin", (event) => kinetics.remember(event.target.closest("[aria-label]")));
addEventListener("scroll", () => kinetics.remember(kinetics.focused?.element), true);
addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("k-dropping");
});
addEventListener("dragleave", (event) => {
  if (!event.relatedTarget) document.body.classList.remove("k-dropping");
});
addEventListener("drop", async (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  document.body.classList.remove("k-dropping");
  const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  const plain = [...event.dataTransfer.files];
  const files = entries.length ? (await Promise.all(entries.map(kinetics.filesIn))).flat() : plain;
  runMethod(Number(document.querySelector(".k-drops").id.match(/\d+/)), "addFiles", [files]);
});
