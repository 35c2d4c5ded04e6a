export function check({ customer, country }) {
  const last = host.history(customer).at(-1);
  if (last && last.country !== country) return deny(`it is from ${country}, and the last was from ${last.country}`);
}
