// Starts the page. Each view draws itself from the state in the address, and again when the index changes.

import { watchServer } from "./core/connection.js";
import { announce } from "./core/state.js";
import "./views/chips.js";
import "./views/facets.js";
import "./views/form.js";
import "./views/header.js";
import "./views/keyboard.js";
import "./views/reader.js";
import "./views/results.js";
import "./views/topics.js";
import "./views/unlock.js";

announce();
watchServer();
