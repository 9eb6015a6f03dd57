document.addEventListener("input", ({ target }) => {
  target.closest("article").querySelectorAll(".pair").forEach((pair, number) => {
    pair.hidden = number !== target.valueAsNumber;
  });
});
