// The runner times the whole process.
console.log("started");
