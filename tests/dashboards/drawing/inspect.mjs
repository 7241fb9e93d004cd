// What a reader can see of a panel. Runs in the browser.

/**
 * @typedef {object} Seen
 * @property {string} text
 * @property {Record<string, string>[]} rows a table's cells, by their column
 * @property {string[]} links
 * @property {string[]} cutOff titles, headings and cells that cannot be read in full
 * @property {string[]} red the texts that stand on red
 * @property {Record<string, number>} pixels how much of a graph has the colour of each line in its legend
 */

/** @type {(panel: HTMLElement) => Seen} */
export function inspect(panel) {
  /** @type {(selector: string, within?: Element) => HTMLElement[]} */
  const all = (selector, within = panel) => [...within.querySelectorAll(selector)];
  const columns = all('[role=columnheader]').map((heading) => heading.innerText.trim());
  const rows = all('[role=row]').map((row) => all('[role=cell]', row)).filter((cells) => cells.length);

  /** @type {(text: Text) => boolean} */
  function isClipped(text) {
    const range = document.createRange();
    range.selectNode(text);
    const { right } = range.getBoundingClientRect();
    for (let box = text.parentElement; panel.contains(box); box = box.parentElement) {
      const clips = box === panel || getComputedStyle(box).overflowX !== 'visible';
      if (clips && right > box.getBoundingClientRect().right + 0.5) return true;
    }
    return false;
  }
  /** @type {(node: Node) => boolean} */
  const isCutOff = (node) => (node instanceof Text ? isClipped(node) : [...node.childNodes].some(isCutOff));

  /** A gradient counts by its first colour. @type {(element: HTMLElement) => boolean} */
  function isRed(element) {
    const { backgroundImage, backgroundColor } = getComputedStyle(element);
    const [red, green, blue] = `${backgroundImage} ${backgroundColor}`.match(/rgba?\((\d+), (\d+), (\d+)/).slice(1).map(Number);
    return red > 180 && green < 90 && blue < 110;
  }

  const canvas = panel.querySelector('canvas');
  const image = canvas?.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data;
  /** @type {(icon: HTMLElement) => number} */
  function pixelsLike(icon) {
    const colour = getComputedStyle(icon).backgroundColor.match(/\d+/g).slice(0, 3);
    let count = 0;
    for (let at = 0; at < image.length; at += 4) count += image[at + 3] > 200 && colour.every((part, index) => Math.abs(image[at + index] - part) < 4);
    return count;
  }

  return {
    text: panel.innerText.replace(/\s+/g, ' ').trim(),
    rows: rows.map((cells) => Object.fromEntries(cells.map((cell, index) => [columns[index], cell.innerText.trim()]))),
    links: all('a[href]').map((link) => link.href),
    cutOff: all('h2, [role=columnheader], [role=cell]').filter(isCutOff).map((element) => element.innerText),
    red: all('div').filter(isRed).map((element) => element.innerText.trim()).filter(Boolean),
    pixels: Object.fromEntries(all('[data-testid=series-icon]').map((icon) => [icon.closest('li').innerText.trim(), pixelsLike(icon)])),
  };
}
