import pMap from 'p-map'

/** `pMap`, but an error is thrown only when the work under way has ended, so that nothing writes during a cleanup. */
export async function inPool<Item>(
  items: readonly Item[],
  concurrency: number,
  work: (item: Item, index: number) => Promise<unknown>,
): Promise<void> {
  const errors: unknown[] = []
  await pMap(items, (item, index) => errors.length > 0 || work(item, index).catch((error) => errors.push(error)), {
    concurrency,
  })
  if (errors.length > 0) throw errors[0]
}
