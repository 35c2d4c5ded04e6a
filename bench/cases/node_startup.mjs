// As for each case named node_*, Bulkhead runs it with `--node`.
console.log("started");
