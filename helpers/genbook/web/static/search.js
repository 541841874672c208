// Ranks the entries that contain every word of the query, and links to each one's section.
(() => {
  const MAX_RESULTS = 50;
  const EXCERPT_LENGTH = 210;
  const field = document.querySelector(".bd-search-container input");

  function scoreEntry({ title, text }, patterns, phrase) {
    const countMatches = (string, pattern) => string.match(pattern)?.length ?? 0;
    let score = 0;
    for (const pattern of patterns) {
      const [inTitle, inText] = [title, text].map((string) => countMatches(string, pattern));
      if (!inTitle && !inText) return 0;
      score += (inTitle && 4 + 20 / (10 + title.length)) + Math.log1p(inText);
    }
    return score + 3 * Math.log1p(countMatches(`${title} ${text}`, phrase));
  }

  function createResult(entry, query) {
    const [item, link, page, excerpt] = ["li", "a", "small", "p"].map((tag) =>
      document.createElement(tag),
    );
    link.href = `${entry.url}?${new URLSearchParams({ term: query })}#${entry.anchor}`;
    link.textContent = entry.title;
    page.textContent = entry.page === entry.title ? "" : ` in ${entry.page}`;
    const start = Math.max(0, entry.text.search(makeQueryPattern(query)) - EXCERPT_LENGTH / 3);
    const stop = start + EXCERPT_LENGTH;
    excerpt.append(start ? "…" : "", entry.text.slice(start, stop), entry.text[stop] ? "…" : "");
    markMatches(excerpt, makeQueryPattern(query));
    item.append(link, page, excerpt);
    return item;
  }

  function showResults() {
    const query = field.value.trim();
    const patterns = splitQuery(query).map(makeQueryPattern);
    const phrase = new RegExp(splitQuery(query).map(getWordSource).join("[\\s–-]"), "giu");
    const results = (patterns.length ? SEARCH_ENTRIES : [])
      .map((entry) => ({ entry, score: scoreEntry(entry, patterns, phrase) }))
      .filter(({ score }) => score)
      .sort((a, b) => b.score - a.score);
    const items = results.slice(0, MAX_RESULTS).map(({ entry }) => createResult(entry, query));
    document.getElementById("search-results").replaceChildren(...items);
    document.getElementById("search-status").textContent =
      query && (results.length ? `Showing ${items.length} of ${results.length}.` : "No matches.");
  }

  field.maxLength = MAX_QUERY_LENGTH;
  field.value = new URLSearchParams(location.search).get("q") ?? "";
  field.addEventListener("input", () => {
    history.replaceState(null, "", `?${new URLSearchParams({ q: field.value })}`);
    showResults();
  });
  showResults();
  field.focus();
})();
