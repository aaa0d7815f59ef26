// Text reaches the page only through `append`, which never parses it. The page's policy forbids `innerHTML`.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  fill(made, children);
  return made;
}

// A loop, because a large block has more parts than a call can have arguments.
export function fill(parent, children) {
  const fragment = document.createDocumentFragment();
  for (const child of children) fragment.append(child);
  parent.replaceChildren(fragment);
}

export function button(className, label, action) {
  const made = element("button", className, label);
  made.type = "button";
  made.addEventListener("click", reporting(action));
  return made;
}

export const number = (value) => value.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export function showError(error) {
  byId("error").textContent = error?.message ?? "";
  byId("error").hidden = !error;
  if (error) byId("error").scrollIntoView({ block: "nearest" });
}

// A handler whose failure is shown to the user.
export function reporting(action) {
  return async (event) => {
    if (event?.type === "submit") event.preventDefault();
    showError(null);
    try {
      await action(event);
    } catch (error) {
      showError(error);
    }
  };
}
