// A picker's slider shows one of its stops, and moves the mark in each of its charts.
for (const picker of document.querySelectorAll(".picker")) {
  const slider = picker.querySelector("input");
  const stops = picker.querySelectorAll(".stop");
  const show = () => {
    const current = stops[slider.value];
    for (const stop of stops) stop.classList.toggle("current", stop === current);
    for (const mark of picker.querySelectorAll(".mark")) mark.setAttribute("x", current.dataset.at);
    slider.setAttribute("aria-valuetext", current.dataset.label);
  };
  slider.addEventListener("input", show);
  picker.querySelector(".reset").addEventListener("click", () => {
    slider.value = slider.defaultValue;
    show();
  });
  show();
}

for (const button of document.querySelectorAll(".copy")) {
  button.addEventListener("click", () => {
    getSelection().selectAllChildren(button.previousElementSibling);
    // The newer clipboard interface is not there in a notebook's frame, or over plain HTTP.
    if (document.execCommand("copy")) button.textContent = "Copied";
  });
  button.addEventListener("blur", () => (button.textContent = "Copy"));
}

// Older browsers leave folded parts out of a print, whatever the style sheet says.
addEventListener("beforeprint", () => {
  for (const folded of document.querySelectorAll("details")) folded.open = true;
});

// In a notebook's frame, a link to a section would load the notebook itself.
if (window !== top) document.querySelector("nav")?.remove();
