// Picks people by typing. The markup is templates/admin/picker.html.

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

  function show(people, remark = "") {
    const options = people.map(({ email, name }, index) => {
      const option = element("li", { id: `${list.id}_${index}`, role: "option" }, email);
      if (name) option.append(" ", element("bdi", { className: "hint" }, name));
      option.dataset.email = email;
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
      show(items, items.length ? "" : "Nobody who can answer matches.");
    } catch {
      if (!signal.aborted) show([], "No suggestions came. Type the whole address.");
    }
  }

  function choose(email) {
    const lines = picker.querySelector("textarea");
    const box = [...picker.querySelectorAll("[type=checkbox]")].find((one) => one.value === email);
    if (lines) {
      lines.value = `${lines.value.trim()}\n${email}`;
      lines.scrollTop = lines.scrollHeight;
    } else if (box) {
      box.checked = true;
    } else {
      const made = element("input", { type: "checkbox", name: input.name, value: email });
      made.checked = true;
      picker.querySelector(".options").append(element("label", {}, made, ` ${email}`));
    }
    input.value = "";
    close(`Added ${email}.`);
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
      if (active()) choose(active().dataset.email);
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
    if (option) choose(option.dataset.email);
  });
}
