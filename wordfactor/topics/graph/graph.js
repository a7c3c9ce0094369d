(() => {
  const graph = document.currentScript.previousElementSibling;
  const svg = graph.querySelector("svg");
  const view = svg.viewBox.baseVal;
  const { width, height } = view;
  const nodes = [...svg.querySelectorAll(".node")];
  const cards = [...graph.querySelectorAll("aside")];
  let chosen = null;

  function move(x, y) {
    view.x = Math.min(Math.max(x, 0), width - view.width);
    view.y = Math.min(Math.max(y, 0), height - view.height);
  }

  // Scales the view about a point given as shares of it. Returns false at either limit.
  function zoom(factor, across = 0.5, down = 0.5) {
    const before = { width: view.width, height: view.height };
    view.width = Math.min(Math.max(view.width * factor, width / 8), width);
    view.height = (view.width * height) / width;
    move(view.x + across * (before.width - view.width), view.y + down * (before.height - view.height));
    return view.width !== before.width;
  }

  function light(node) {
    const own = node?.dataset.node;
    svg.classList.toggle("focused", Boolean(node));
    nodes.forEach((other) => other.classList.toggle("lit", other === node));
    for (const line of svg.querySelectorAll("line")) {
      const ends = line.dataset.ends.split(" ");
      if (line.classList.toggle("lit", ends.includes(own))) {
        ends.forEach((end) => nodes[end].classList.add("lit"));
      }
    }
  }

  function choose(node) {
    chosen = node;
    cards.forEach((card, place) => { card.hidden = nodes[place] !== node; });
    light(node);
  }

  function search(text) {
    const wanted = text.trim().toLowerCase();
    const own = (place, tag) => cards[place].querySelector(tag).textContent.toLowerCase();
    const found = nodes.filter((_, place) => wanted && own(place, "p").includes(wanted));
    choose(found.find((node) => own(node.dataset.node, "b") === wanted) ?? found[0] ?? null);
    svg.classList.toggle("focused", Boolean(wanted));
    found.forEach((node) => node.classList.add("lit"));
    if (chosen) {
      zoom(Infinity);
      const frame = svg.parentElement;
      const left = chosen.getBoundingClientRect().left - frame.getBoundingClientRect().left;
      frame.scrollLeft += left - frame.clientWidth / 2;
    }
  }

  graph.querySelector("input").addEventListener("input", (event) => search(event.target.value));
  svg.addEventListener("click", (event) => choose(event.target.closest(".node")));
  graph.addEventListener("focusin", (event) => {
    if (event.target.matches(".node")) choose(event.target);
  });
  svg.addEventListener("wheel", (event) => {
    const box = svg.getBoundingClientRect();
    const at = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
    // Once fully zoomed out, the wheel scrolls the page again.
    if (zoom(event.deltaY < 0 ? 0.85 : 1 / 0.85, ...at)) event.preventDefault();
  }, { passive: false });
  svg.addEventListener("pointermove", (event) => {
    const scale = view.width / svg.clientWidth;
    if (event.buttons) move(view.x - event.movementX * scale, view.y - event.movementY * scale);
  });
  svg.addEventListener("pointerover", (event) => light(event.target.closest(".node") ?? chosen));
  svg.addEventListener("pointerleave", () => light(chosen));
  for (const button of graph.querySelectorAll("button")) {
    button.addEventListener("click", () => zoom(Number(button.dataset.zoom) || Infinity));
  }
})();
