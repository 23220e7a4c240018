// Every page works without these modules. They add live updates and small conveniences.
import { followCounts } from "./counts.js";
import { enhanceForms } from "./forms.js";
import { followPage } from "./live.js";
import { openLog } from "./log.js";
import { offerTickAll } from "./ticks.js";
import { startClock } from "./time.js";

startClock();
enhanceForms();
offerTickAll();
for (const button of document.querySelectorAll("[data-print]")) {
  button.hidden = false;
  button.addEventListener("click", () => print());
}
// Techstaff's menu is taller than a laptop's screen.
const sidebar = document.querySelector(".sidebar");
const current = sidebar?.querySelector("[aria-current]");
if (current && current.getBoundingClientRect().bottom > innerHeight) sidebar.scrollTop = current.offsetTop - innerHeight / 2;
const log = openLog();
const address = document.body.dataset.live;
if (address) {
  // The answer to a form can be another page, and a reload should then fetch that one.
  if (new URL(address, location).pathname !== location.pathname) history.replaceState(null, "", address);
  followPage(address, { log });
} else if (document.body.dataset.counts) {
  followCounts(document.body.dataset.counts);
}
