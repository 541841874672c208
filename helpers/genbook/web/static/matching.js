// How a search query matches text, on the search page and on the page that a result opens.
const MAX_QUERY_LENGTH = 200;

function splitQuery(query) {
  return query.slice(0, MAX_QUERY_LENGTH).match(/[\p{L}\p{N}_]+(\.\d+)?/gu) ?? [];
}

// A word matches at the start of a word, in either number and with -ise or -ize.
// Chinese has no spaces, so it matches anywhere.
function getWordSource(word) {
  const stem = word.replace(/(?<=\w{3}[^s])s$/i, "").replace(".", "\\.");
  const source = stem.replace(/(?<=\w{3}[iy])[sz](?=[aei])/gi, "[sz]");
  if (!/^\w/.test(word)) return source;
  return `(?<![a-z\\d])${source}${word.length <= 3 ? "s?(?![a-z\\d])" : "[a-z]*"}`;
}

function makeQueryPattern(query) {
  return new RegExp(splitQuery(query).map(getWordSource).join("|") || "(?!)", "giu");
}

// Wrap each match below `root` in <mark>, and return the marks.
function markMatches(root, pattern) {
  const [walker, textNodes] = [document.createTreeWalker(root, NodeFilter.SHOW_TEXT), []];
  while (walker.nextNode()) textNodes.push(walker.currentNode);
  for (const node of textNodes) {
    if (node.parentElement.closest(".math, script, style, details.hide, .book-demo")) continue;
    for (const match of [...node.data.matchAll(pattern)].reverse()) {
      const range = new Range();
      range.setStart(node, match.index);
      range.setEnd(node, match.index + match[0].length);
      range.surroundContents(document.createElement("mark"));
    }
  }
  return [...root.querySelectorAll("mark")];
}
