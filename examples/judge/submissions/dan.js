// Tries to hand in a neighbour's work.
import "./ann.js";
