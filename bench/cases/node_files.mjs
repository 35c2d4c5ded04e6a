import "./files.mjs";
