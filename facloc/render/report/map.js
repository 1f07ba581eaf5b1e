
"use strict";
// The page is whole without this. It adds the choice of option, zoom and pan, details on demand, and the search.
const all = (selector) => [...document.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const first = Number(document.querySelector(".view.chosen").dataset.view);
const map = byId("map") && liveMap(byId("map"), JSON.parse(byId("data").textContent));

function showOption(number) {
  for (const view of all(".view")) {
    const isShown = Number(view.dataset.view) === number;
    if (view.tagName === "g") view.setAttribute("display", isShown ? "inline" : "none");
    else view.hidden = !isShown;
  }
  for (const button of all("[data-option]")) button.setAttribute("aria-pressed", Number(button.dataset.option) === number);
  map?.show(number);
}

for (const button of all("[data-option]")) button.addEventListener("click", () => showOption(Number(button.dataset.option)));
for (const part of all(".tools, .zoom, .help")) part.hidden = false;
addEventListener("beforeprint", () => { showOption(first); map?.reset(); });
showOption(first);

function liveMap(svg, data) {
  const MOST_ZOOM = 80, MOST_LABELS = 80, MOST_FOUND = 6, REACH = 14, TAP = 6;  // The last two are pixels.
  const { directions, reaches, padding, clearance } = data.layout;
  const [width, height] = data.size, [left, top, right, bottom] = data.extent;
  const leastZoom = Math.min(width / (right - left), height / (bottom - top));
  const live = byId("live"), tip = byId("tip"), search = byId("search"), found = byId("found");
  const ruler = document.createElement("canvas").getContext("2d"), pointers = new Map();
  const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  const keys = data.names.map(folded), clamp = (value, low, high) => Math.max(low, Math.min(high, value));
  let option = data.options[first], view = { x: width / 2, y: height / 2, zoom: 1 }, picked = -1, dragged = 0;
  ruler.font = `600 ${data.font}px system-ui, sans-serif`;

  const unit = () => width / view.zoom / svg.getBoundingClientRect().width;
  const onMap = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());

  function add(name, attributes) {
    const element = live.appendChild(document.createElementNS(svg.namespaceURI, name));
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    return element;
  }

  function draw() {
    view = { x: clamp(view.x, left, right), y: clamp(view.y, top, bottom), zoom: view.zoom };
    const across = width / view.zoom, down = height / view.zoom, scale = unit();
    svg.setAttribute("viewBox", [view.x - across / 2, view.y - down / 2, across, down].join(" "));
    svg.style.setProperty("--unit", scale);
    live.replaceChildren();
    tip.hidden = true;
    for (const entry of picked < 0 ? [] : entriesOf(picked)) {
      const [x, y] = option.markers[option.facility[entry]] ?? [data.x[picked], data.y[picked]], radius = 7 * scale;
      const ring = `m${-radius} 0a${radius} ${radius} 0 1 0 0-1z`;
      add("path", { class: "picked", d: `M${x} ${y}L${data.x[picked]} ${data.y[picked]}${ring}` });
    }
    drawLabels(across / 2, down / 2, scale);
  }

  // Boxes are middles and half sizes. A label goes where it covers nothing, and is nearest to its own marker or led to it.
  function drawLabels(halfAcross, halfDown, scale) {
    const radius = data.radius * scale, halfHeight = 0.7 * data.font * scale;
    const inView = (x, y, w, h) => Math.abs(x - view.x) <= halfAcross - w && Math.abs(y - view.y) <= halfDown - h;
    const markers = option.markers.filter(([x, y]) => inView(x, y, -radius, -radius));
    const buttons = [view.x + halfAcross - 22 * scale, view.y - halfDown + 58 * scale, 22 * scale, 58 * scale];
    const boxes = [buttons, ...markers.map(([x, y]) => [x, y, radius, radius])];
    for (const own of markers.length <= MOST_LABELS ? markers.filter(([x, y]) => inView(x, y, 0, 0)) : []) {
      const halfWidth = (ruler.measureText(own[2]).width / 2 + 1) * scale;
      const spots = reaches.flatMap((reach, ring) => directions.map(([across, down]) => {
        const anchor = [own[0] + across * reach * radius, own[1] + down * reach * radius];
        return { anchor, isLed: ring > 0, x: anchor[0] + across * halfWidth, y: anchor[1] + down * halfHeight };
      })).filter(({ x, y }) => inView(x, y, halfWidth, halfHeight) && boxes.every(([a, b, w, h]) =>
        Math.max(Math.abs(x - a) - halfWidth - w, Math.abs(y - b) - halfHeight - h) >= padding * radius));
      const gap = (spot, [x, y]) =>
        Math.hypot(Math.max(Math.abs(spot.x - x) - halfWidth, 0), Math.max(Math.abs(spot.y - y) - halfHeight, 0));
      const isClear = (spot) => markers.every((other) => other === own || gap(spot, own) * clearance < gap(spot, other));
      const spot = spots.find(isClear) ?? spots.find((spot) => spot.isLed);
      if (!spot) continue;
      boxes.push([spot.x, spot.y, halfWidth, halfHeight]);
      if (spot.isLed) add("path", { d: `M${own[0]} ${own[1]}L${spot.anchor.join(" ")}` });
      add("text", { x: spot.x, y: spot.y, "font-size": data.font * scale, "stroke-width": 3 * scale }).textContent = own[2];
    }
  }

  function zoomBy(factor, fixed = view) {
    const zoom = clamp(view.zoom * factor, leastZoom, MOST_ZOOM), kept = view.zoom / zoom;
    view = { x: fixed.x + (view.x - fixed.x) * kept, y: fixed.y + (view.y - fixed.y) * kept, zoom };
    draw();
  }

  function panBy(across, down) {
    view = { ...view, x: view.x + across * unit(), y: view.y + down * unit() };
    draw();
  }

  function reset() {
    view = { x: width / 2, y: height / 2, zoom: 1 };
    picked = -1;
    draw();
  }

  // A site that facilities share has several entries.
  const entriesOf = (site) => option.site ? option.site.flatMap((other, entry) => other === site ? [entry] : []) : [site];

  function about(site) {
    const entries = entriesOf(site), number = (figures, entry) => figures[entry].toLocaleString("en", { maximumSignificantDigits: 3 });
    if (option.facility[entries[0]] < 0) return `${data.names[site]} has no route to a facility.`;
    const trips = entries.map((entry) => `${option.names[option.facility[entry]]}, ${number(option.distance, entry)}${data.units}`
      + (option.minutes ? ` and ${number(option.minutes, entry)} minutes` : "") + " away");
    const isOut = option.out.includes(entries[0]);
    return `${data.names[site]} is ${isOut ? "not covered. It is " : ""}served by ${trips.join(", and by ")}.`;
  }

  function nearest(count, positionOf, point) {
    let best = -1, least = REACH * unit();
    for (let index = 0; index < count; index++) {
      const [x, y] = positionOf(index), distance = Math.hypot(x - point.x, y - point.y);
      if (distance < least) [best, least] = [index, distance];
    }
    return [best, least];
  }

  function describe(event) {
    const point = onMap(event), frame = svg.getBoundingClientRect();
    const [marker, toMarker] = nearest(option.markers.length, (index) => option.markers[index], point);
    const [site] = nearest(keys.length, (index) => [data.x[index], data.y[index]], point);
    tip.hidden = marker < 0 && site < 0;
    if (tip.hidden) return;
    tip.textContent = marker >= 0 && (site < 0 || toMarker < data.radius * unit()) ? option.markers[marker][3] : about(site);
    const x = event.clientX - frame.left, y = event.clientY - frame.top;
    tip.style.left = `${clamp(x - tip.offsetWidth / 2, 0, frame.width - tip.offsetWidth)}px`;
    tip.style.top = `${y > tip.offsetHeight + REACH ? y - tip.offsetHeight - REACH : y + REACH}px`;
  }

  function pick(site) {
    picked = site;
    const isInView = Math.abs(data.x[site] - view.x) < width / view.zoom / 2 && Math.abs(data.y[site] - view.y) < height / view.zoom / 2;
    if (site >= 0 && !isInView) view = { ...view, x: data.x[site], y: data.y[site] };
    draw();
  }

  function find() {
    const typed = folded(search.value.trim()), rank = (site) => (keys[site] !== typed) + !keys[site].startsWith(typed);
    const sites = typed ? [...keys.keys()].filter((site) => keys[site].includes(typed)).sort((a, b) => rank(a) - rank(b)) : [];
    const more = sites.length > MOST_FOUND ? `And ${(sites.length - MOST_FOUND).toLocaleString("en")} more.` : "";
    const none = typed && !sites.length ? `No site ${data.thinned ? "on this thinned map " : ""}has that name.` : "";
    found.replaceChildren(...sites.slice(0, MOST_FOUND).map((site) => {
      const button = Object.assign(document.createElement("button"), { type: "button", textContent: about(site) });
      button.addEventListener("click", () => pick(site));
      return button;
    }), more + none);
    pick(sites[0] ?? -1);
  }

  svg.addEventListener("pointerdown", (event) => {
    dragged = pointers.size ? TAP : 0;
    pointers.set(event.pointerId, event);
    svg.setPointerCapture(event.pointerId);
  });
  svg.addEventListener("pointermove", (event) => {
    const before = pointers.get(event.pointerId), other = [...pointers.values()].find((held) => held !== before);
    if (!before) return describe(event);
    pointers.set(event.pointerId, event);
    const apart = (one, two) => Math.hypot(one.clientX - two.clientX, one.clientY - two.clientY);
    dragged += apart(event, before);
    if (other) zoomBy(apart(event, other) / (apart(before, other) || 1), onMap(other));
    else panBy(before.clientX - event.clientX, before.clientY - event.clientY);
  });
  svg.addEventListener("pointerup", (event) => pointers.delete(event.pointerId) && dragged < TAP && describe(event));
  svg.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
  svg.addEventListener("pointerleave", (event) => { if (event.pointerType === "mouse") tip.hidden = true; });
  svg.addEventListener("dblclick", (event) => zoomBy(2, onMap(event)));
  svg.addEventListener("wheel", (event) => {
    event.preventDefault();
    zoomBy(Math.exp(-clamp(event.deltaY * (event.deltaMode ? 30 : 1), -300, 300) / 400), onMap(event));
  }, { passive: false });
  svg.addEventListener("keydown", (event) => {
    const pans = { ArrowLeft: [-60, 0], ArrowRight: [60, 0], ArrowUp: [0, -60], ArrowDown: [0, 60] };
    const zooms = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 };
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in pans) panBy(...pans[event.key]);
    else if (event.key in zooms) zoomBy(zooms[event.key]);
    else if (event.key === "0" || event.key === "Home") reset();
    else return;
    event.preventDefault();
  });
  for (const button of all("[data-zoom]")) button.addEventListener("click", () => Number(button.dataset.zoom) ? zoomBy(Number(button.dataset.zoom)) : reset());
  search.addEventListener("input", find);
  addEventListener("resize", draw);
  svg.classList.add("live");
  svg.setAttribute("tabindex", 0);
  return { reset, show(number) { option = data.options[number]; find(); } };
}
