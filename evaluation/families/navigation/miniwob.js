// Starts the trial's episode, and gives its instruction. See docs/miniwob.md.
core.setDataMode("train");
Math.seedrandom(trial);
core.startEpisodeReal();
clearTimeout(core.EP_TIMER);
core.clearTimer();
document.body.removeEventListener("click", core.canvasDrawClick);
for (const id of ["reward-display", "click-canvas", "sync-task-cover"]) document.getElementById(id).remove();

const sayEnded = () => {
  const note = document.createElement("p");
  note.textContent = "This task has ended.";
  note.style.cssText = "position: fixed; left: 170px; top: 0; color: white";
  document.body.append(note);
};
// Only the first reward counts, even if the page is loaded again. No later episode starts.
core.endEpisode = (reward) => {
  if (sessionStorage.getItem("reward") !== null) return;
  sessionStorage.setItem("reward", JSON.stringify(reward));
  sayEnded();
};
if (sessionStorage.getItem("reward") !== null) sayEnded();

const said = core.getUtterance();
return said.utterance ?? said;
