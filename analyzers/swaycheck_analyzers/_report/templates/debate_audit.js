// Hides the events whose name, flags and statements lack the words that are searched for.
{
  const events = [...document.querySelectorAll(".event")];
  let texts;
  document.getElementById("search").addEventListener("input", ({ target }) => {
    texts ??= events.map((event) => event.textContent.toLowerCase());
    const words = target.value.toLowerCase().split(/\s+/);
    events.forEach((event, at) => (event.hidden = !words.every((word) => texts[at].includes(word))));
    const shown = events.filter((event) => !event.hidden).length;
    document.getElementById("found").value = `${shown} of ${events.length} events`;
  });
}
