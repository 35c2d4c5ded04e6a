export async function query(build) {
  const { default: initSqlJs } = await import(build);
  const { Database } = await initSqlJs({ locateFile: (name) => import.meta.resolve(`sql.js/dist/${name}`) });
  return new Database().exec("create table t(n); insert into t values (1), (2); select sum(n) from t")[0].values;
}

if (import.meta.main) self.onmessage = async ({ data }) => postMessage(await query(data));
