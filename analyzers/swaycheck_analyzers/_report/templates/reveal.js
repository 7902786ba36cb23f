// Opens the folds that hide a link's target, and every fold while the page is printed.
document.documentElement.classList.add("scripts-run");
{
  const reveal = (hash) => {
    const target = document.getElementById(decodeURIComponent(hash.slice(1)));
    for (let part = target; part; part = part.parentElement) {
      if (part.tagName === "DETAILS") part.open = true;
      part.hidden = false; // a filter may have hidden it
    }
    target?.scrollIntoView();
  };
  for (const event of ["DOMContentLoaded", "hashchange"]) addEventListener(event, () => reveal(location.hash));
  // A second click on a link changes no address.
  addEventListener("click", (event) => reveal(event.target.closest("a[href^='#']")?.hash ?? ""));

  let closed = [];
  addEventListener("beforeprint", () => {
    closed = document.querySelectorAll("details:not([open])");
    for (const fold of closed) fold.open = true;
  });
  addEventListener("afterprint", () => {
    for (const fold of closed) fold.open = false;
  });
}
