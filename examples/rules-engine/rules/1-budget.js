export function check({ customer, amount }) {
  const total = host.history(customer).reduce((sum, payment) => sum + payment.amount, amount);
  if (total > 1000) return deny(`${money(total)} in all is over the budget`);
}
