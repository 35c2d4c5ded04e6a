// One call of a built-in, which tries 2^60 ways to split the letters before it gives up.
function validate(text) {
  return /^(a+)+$/.test(text);
}
validate(`${"a".repeat(60)}!`);
