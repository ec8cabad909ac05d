// Picks people or teams by typing. The markup is templates/admin/parts/picker.html.

const PAUSE_MS = 120;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function startPicker(picker) {
  const input = picker.querySelector("[role=combobox]");
  const list = picker.querySelector("[role=listbox]");
  const said = picker.querySelector("[aria-live]");
  let timer;
  let searching;

  const active = () => list.querySelector("[aria-selected=true]");

  function activate(option) {
    active()?.setAttribute("aria-selected", "false");
    if (!option) return input.removeAttribute("aria-activedescendant");
    option.setAttribute("aria-selected", "true");
    input.setAttribute("aria-activedescendant", option.id);
    option.scrollIntoView({ block: "nearest" });
  }

  function show(items, remark = "") {
    const options = items.map(({ value, name }, index) => {
      const option = element("li", { id: `${list.id}_${index}`, role: "option" }, value);
      if (name) option.append(" ", element("bdi", { className: "hint" }, name));
      option.dataset.value = value;
      return option;
    });
    list.replaceChildren(...options);
    list.hidden = !options.length;
    input.setAttribute("aria-expanded", String(!list.hidden));
    said.textContent = remark;
    activate(options[0]);
  }

  // Suggestions for what was typed earlier must never be there to be picked.
  function close(remark) {
    clearTimeout(timer);
    searching?.abort();
    show([], remark);
  }

  async function search() {
    searching = new AbortController();
    const { signal } = searching;
    try {
      const url = `${picker.dataset.search}?${new URLSearchParams({ q: input.value })}`;
      const { items } = await (await fetch(url, { signal })).json();
      show(items, items.length ? "" : picker.dataset.noMatch);
    } catch {
      if (!signal.aborted) show([], "No suggestions came. Type it in full.");
    }
  }

  function choose(value) {
    const lines = picker.querySelector("textarea");
    const box = [...picker.querySelectorAll("[type=checkbox]")].find((one) => one.value === value);
    if ("single" in picker.dataset) picker.querySelector(".options").replaceChildren();
    if (lines) {
      lines.value = `${lines.value.trim()}\n${value}`;
      lines.scrollTop = lines.scrollHeight;
    } else if (box) {
      // At the end, since a rota goes by the order.
      if (!box.checked || !box.isConnected) picker.querySelector(".options").append(box.parentNode);
      box.checked = true;
    } else {
      const made = element("input", { type: "checkbox", name: input.name, value });
      made.checked = true;
      picker.querySelector(".options").append(element("label", {}, made, ` ${value}`));
    }
    input.value = "";
    close(`Added ${value}.`);
  }

  input.addEventListener("input", () => {
    close();
    if (input.value.trim()) timer = setTimeout(search, PAUSE_MS);
  });

  input.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    if (event.key === "ArrowDown" && list.hidden) {
      close();
      search();
    } else if (event.key === "ArrowDown") {
      activate(active().nextElementSibling ?? list.firstElementChild);
    } else if (event.key === "ArrowUp" && !list.hidden) {
      activate(active().previousElementSibling ?? list.lastElementChild);
    } else if (event.key === "Escape" && !list.hidden) {
      close();
    } else if (event.key === "Enter" && (active() || input.value.trim())) {
      // Before the suggestions have come, Enter neither guesses nor saves the form.
      if (active()) choose(active().dataset.value);
    } else {
      return;
    }
    event.preventDefault();
  });

  // The remark stays: taking it away would move the button that is being pressed.
  input.addEventListener("blur", () => close(said.textContent));
  // The box keeps the focus, so that a phone's keyboard stays up for the next name.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  list.addEventListener("click", ({ target }) => {
    const option = target.closest("[role=option]");
    if (option) choose(option.dataset.value);
  });
}
