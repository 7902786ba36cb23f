// Returns what is wrong with the page as it is now laid out, as lines of "kind: text".
() => {
  const faults = new Set();
  const say = (kind, ...texts) => faults.add(`${kind}: ${texts.map(describe).join(" | ")}`);
  const describe = (node) => {
    const element = node.parentElement;
    return `#${element.closest("[id]")?.id} ${element.localName}.${element.classList} ${node.data.trim().slice(0, 30)}`;
  };
  const remembered = (find, known = new Map()) => (key) => known.get(key) ?? known.set(key, find(key)).get(key);
  const style = remembered((element) => getComputedStyle(element));
  const onPaper = matchMedia("print").matches;
  const width = document.documentElement.clientWidth;

  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = remembered((layers) => {
    for (const colour of layers.split(";")) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map((value) =>
      value <= 10 ? value / 3294.6 : ((value / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  });
  const behind = remembered((element) => element ? `${behind(element.parentElement)};${style(element).backgroundColor}` : "#fff");
  const contrast = (element) => {
    const ink = element instanceof SVGElement ? style(element).fill : style(element).color;
    const pair = [behind(element), `${behind(element)};${ink}`].map((layers) => luminance(layers) + 0.05);
    return Math.max(...pair) / Math.min(...pair);
  };

  // The boxes that should hold an element's text, from the inside out to the first that scrolls.
  const holders = remembered((element) => {
    if (element === document.body) return [];
    const { display, overflowX } = style(element);
    if (!onPaper && /auto|scroll/.test(overflowX)) return [{ scroller: element }];
    const outer = holders(element.parentElement);
    const isBox = element.localName === "svg" || !(element instanceof SVGElement || /^(inline|contents)$/.test(display));
    return isBox ? [{ box: element.getBoundingClientRect(), clips: overflowX !== "visible" }, ...outer] : outer;
  });
  const isForScreenReaders = remembered((element) =>
    !!element && (style(element).clipPath !== "none" || isForScreenReaders(element.parentElement)));

  const lines = [];
  const range = document.createRange();
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); ) {
    const element = node.parentElement;
    if (!node.data.trim() || !element.checkVisibility() || isForScreenReaders(element)) continue;
    if (element.localName === "details" && !element.open && !onPaper) continue;
    if (contrast(element) < 4.5) say("contrast", node);
    const scroller = holders(element).at(-1)?.scroller;
    const frame = scroller?.getBoundingClientRect() ?? { left: 0, right: width };
    range.selectNodeContents(node);
    for (let { left, right, top, bottom, height } of range.getClientRects()) {
      // A space may hang past the end of a line, and a font's box is taller than its letters.
      [left, right, top, bottom] = [left + 1, right - 0.45 * height, top + 0.2 * height, bottom - 0.2 * height];
      if (right <= left) continue;
      for (const { box, clips } of holders(element)) {
        if (box && (left < box.left || right > box.right || top < box.top || bottom > box.bottom)) {
          say(clips ? "clipped" : "overflow", node);
        }
      }
      if (left < frame.left - (scroller?.scrollLeft ?? 0) || (!scroller && right > width)) say("overflow", node);
      lines.push({ node, scroller, frame, left, right, top, bottom });
    }
  }

  lines.sort((one, other) => one.top - other.top);
  lines.forEach((one, at) => {
    for (let other; (other = lines[++at]) && other.top < one.bottom; ) {
      const spans = one.scroller === other.scroller ? [one, other] : [one, other, one.frame, other.frame];
      const shared = Math.min(...spans.map((span) => span.right)) - Math.max(...spans.map((span) => span.left));
      if (one.node !== other.node && shared > 0) say("overlap", one.node, other.node);
    }
  });

  if (document.documentElement.scrollWidth > width) faults.add("overflow: the page scrolls sideways");
  if (document.querySelector("planted, img")) faults.add("injected: a user's text became an element");
  const ids = new Set([...document.querySelectorAll("[id]")].map((element) => element.id));
  for (const link of document.querySelectorAll("a[href^='#']")) {
    if (!ids.has(decodeURIComponent(link.hash.slice(1)))) faults.add(`dead link: ${link.hash}`);
  }
  return [...faults];
}
