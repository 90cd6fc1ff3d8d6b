
// The page is complete without this. It adds tooltips under the pointer, and saving a chart as a picture.
"use strict";

function element(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: text ?? "" });
}

function svgElement(tag, attributes, text) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text ?? "";
  return made;
}

function shownChart(figure) {
  return [...figure.querySelectorAll(".chart")].find(chart => getComputedStyle(chart).display !== "none");
}

// Where each tooltip is, in pixels from the corner of the drawing: a plot's are vertical lines, and bars are rows.
function positionsIn(chart) {
  const box = chart.getBoundingClientRect();
  const zoom = box.width / chart.viewBox.baseVal.width;
  const numbers = text => text.split(" ").map(number => number * zoom);
  if (chart.dataset.xs) {
    const [top, bottom] = numbers(chart.dataset.yRange);
    return numbers(chart.dataset.xs).map(x => ({ x, top, bottom }));
  }
  return [...chart.querySelectorAll(".hit")].map(row => {
    const { top, bottom } = row.getBoundingClientRect();
    return { top: top - box.top, bottom: bottom - box.top };
  });
}

function addTooltips(figure) {
  const tooltips = JSON.parse(figure.querySelector("script").textContent);
  const drawing = figure.querySelector(".drawing");
  const cursor = element("div", "cursor"), card = element("div", "tooltip");
  card.setAttribute("role", "status");
  let current = -1;

  function show(index, pointer) {
    const position = positionsIn(shownChart(figure))[index];
    const [heading, rows] = tooltips[current = index];
    card.replaceChildren(element("b", "", heading), ...rows.map(([colour, name, value]) => {
      const row = element("div", "");
      row.append(element("i", colour), name, element("b", "", value));
      return row;
    }));
    drawing.append(cursor, card);
    cursor.hidden = position.x === undefined;
    cursor.style.cssText = `left:${position.x}px;top:${position.top}px;height:${position.bottom - position.top}px`;
    const x = position.x ?? pointer?.x ?? drawing.clientWidth / 2, y = pointer?.y ?? position.top;
    const left = x + 14 + card.offsetWidth > drawing.clientWidth ? x - 14 - card.offsetWidth : x + 14;
    const top = Math.min(y + 14, drawing.clientHeight - card.offsetHeight);
    card.style.cssText = `left:${Math.max(0, left)}px;top:${Math.max(0, top)}px`;
  }

  function follow(event) {
    const box = drawing.getBoundingClientRect();
    const pointer = { x: event.clientX - box.left, y: event.clientY - box.top };
    const distances = positionsIn(shownChart(figure)).map(({ x, top, bottom }) =>
      Math.abs(x === undefined ? (top + bottom) / 2 - pointer.y : x - pointer.x));
    show(distances.indexOf(Math.min(...distances)), pointer);
  }

  function hide() {
    cursor.remove();
    card.remove();
  }

  drawing.tabIndex = 0;
  drawing.addEventListener("pointermove", follow);
  drawing.addEventListener("pointerdown", follow);
  // A finger leaves as it lifts, which is just when the tooltip can be seen.
  drawing.addEventListener("pointerleave", event => event.pointerType === "touch" || hide());
  drawing.addEventListener("blur", hide);
  drawing.addEventListener("keydown", event => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) show(Math.max(0, Math.min(tooltips.length - 1, current + step)));
    if (event.key === "Escape") hide();
  });
}

const PAINT = ["fill", "fill-opacity", "stroke", "stroke-width", "stroke-dasharray", "stroke-linecap", "stroke-linejoin"];
const TYPE = ["font-size", "font-weight"];

// A copy of the widest drawing that needs no style sheet, so that editors and image hosts show it alike.
function paintedCopy(figure) {
  const chart = [...figure.querySelectorAll(".chart")].at(-1), copy = chart.cloneNode(true);
  const originals = chart.querySelectorAll("*");
  copy.querySelectorAll("*").forEach((part, index) => {
    const style = getComputedStyle(originals[index]), isText = part.matches("text, tspan");
    // Not every viewer can paint a halo behind its text.
    for (const name of isText ? ["fill", ...TYPE] : PAINT) part.setAttribute(name, style.getPropertyValue(name));
    part.removeAttribute("class");
  });
  return { parts: [...copy.children], box: chart.viewBox.baseVal };
}

function wrapped(text, columns) {
  return text.match(new RegExp(`\\S.{0,${columns}}(?=\\s|$)|\\S{${columns}}`, "gu")) ?? [];
}

// The picture carries what was tested and how far to trust it, since it will be seen without the page.
function picture(figure) {
  const MARGIN = 28, { parts, box } = paintedCopy(figure), page = getComputedStyle(document.body);
  const textOf = (selector, within = document) => within.querySelector(selector)?.textContent ?? "";
  const svg = svgElement("svg", { "font-family": page.fontFamily });
  let y = MARGIN;
  function write(text, size, weight, colour) {
    for (const line of wrapped(text, Math.floor(box.width / size / 0.56))) {
      const type = { "font-size": size, "font-weight": weight, fill: page.getPropertyValue(colour) };
      svg.append(svgElement("text", { x: MARGIN, y: y + size, ...type }, line));
      y += size * 1.5;
    }
  }
  svg.append(svgElement("rect", { width: "100%", height: "100%", fill: page.backgroundColor }));
  write(textOf("h3", figure), 18, 650, "--text");
  write(textOf(".subject"), 12.5, 400, "--soft");
  write(textOf("figcaption p", figure), 12.5, 400, "--faint");
  svg.appendChild(svgElement("g", { transform: `translate(${MARGIN} ${y + 16})` })).append(...parts);
  y += box.height + 26;
  const source = [document.querySelector("[name=generator]").content, textOf(".date"),
    textOf(".alerts li:not(.good) b"), textOf(".alerts li:not(.good) span")];
  write(source.filter(Boolean).join("  ·  "), 11, 400, "--faint");
  const width = box.width + 2 * MARGIN, height = Math.ceil(y + MARGIN / 2);
  for (const [name, value] of Object.entries({ width, height, viewBox: `0 0 ${width} ${height}` })) svg.setAttribute(name, value);
  return new XMLSerializer().serializeToString(svg);
}

async function asPng(svg) {
  const image = new Image();
  image.src = "data:image/svg+xml," + encodeURIComponent(svg);
  await image.decode();
  const canvas = Object.assign(element("canvas", ""), { width: 2 * image.width, height: 2 * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise(resolve => canvas.toBlob(resolve));
}

function addSaveButtons(figure) {
  const buttons = figure.appendChild(element("div", "save"));
  const formats = { svg: svg => new Blob([svg], { type: "image/svg+xml" }), png: asPng };
  for (const [extension, encode] of Object.entries(formats)) {
    const button = buttons.appendChild(element("button", "", extension.toUpperCase()));
    button.title = `Save this chart as ${extension.toUpperCase()}`;
    button.addEventListener("click", async () => {
      const name = figure.querySelector("h3").textContent.toLowerCase().replace(/[^a-z0-9]+/g, "-");
      const href = URL.createObjectURL(await encode(picture(figure)));
      Object.assign(element("a", ""), { href, download: `${name}.${extension}` }).click();
    });
  }
}

for (const figure of document.querySelectorAll("figure")) {
  addTooltips(figure);
  addSaveButtons(figure);
}

// Collapsed details cannot be opened on paper.
addEventListener("beforeprint", () => {
  const collapsed = [...document.querySelectorAll("details:not([open])")];
  collapsed.forEach(details => details.open = true);
  addEventListener("afterprint", () => collapsed.forEach(details => details.open = false), { once: true });
});
