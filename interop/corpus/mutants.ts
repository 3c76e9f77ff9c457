// Changes a request in one place at a time, and says whether an SDK's types allow the result.
//
// A place is named by its path and the tags on the way, such as `messages[]<user>.content[]<text>.text`, and each is
// tried once. Values that the types allow are put in and then walked in their turn, so the walk also reaches the fields
// and blocks that no recording has. The request is changed where it stands, and put back afterwards.

const tags = ['type', 'role']
const kindOf = (value) => (value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value)

function distanceFrom(option, value) {
  if (option.kind === 'any') return 0
  if (option.kind !== kindOf(value)) return 1
  if (option.kind === 'array') return value.reduce((sum, entry) => sum + distance(option.entry, entry), 0) / 1000
  if (option.kind !== 'object') return Number(option.literal !== undefined && option.literal !== value)
  let sum = 0
  for (const [key, { optional, type }] of option.fields) {
    const off = key in value ? distance(type, value[key]) : Number(!optional)
    sum += tags.includes(key) ? off * 100 : off
  }
  if (option.rest) for (const key in value) sum += distance(option.rest, value[key])
  return sum / 1000
}

/** Zero if the type allows the value. Many recordings are a little off, so a change is judged by what it adds. */
function distance(type, value) {
  return Math.min(1, ...type.map((option) => distanceFrom(option, value)))
}

/** The least that each option of a type takes. An object comes once for each of its roles, and a list for each entry. */
function samplesOf(type, depth = 0) {
  return type.flatMap((option) => {
    if (option.kind === 'array') {
      return depth > 4 ? [[]] : samplesOf(option.entry, depth + 1).map((entry) => [entry])
    }
    if (option.kind !== 'object') {
      return [option.literal ?? { any: {}, null: null, boolean: false, number: 1, string: 'a' }[option.kind]]
    }
    const firstOf = (type) => samplesOf(type, depth + 1).find((value) => value !== null) ?? null
    // Tools and their outputs need a name, though some types leave it open.
    const required = [...option.fields].filter(([key, { optional }]) => !optional || key === 'name')
    const least = Object.fromEntries(required.map(([key, field]) => [key, firstOf(field.type)]))
    if (option.rest) least.key = firstOf(option.rest)
    const roles = option.fields.get('role')?.type.filter(({ literal }) => literal) ?? []
    return roles.length > 1 ? roles.map(({ literal }) => ({ ...structuredClone(least), role: literal })) : least
  })
}

function* having(holder, key, value, meanwhile) {
  const [had, old] = [key in holder, holder[key]]
  if (value === undefined) delete holder[key]
  else holder[key] = value
  yield* meanwhile()
  if (had) holder[key] = old
  else delete holder[key]
}

const oddities = { string: 'odd', number: 7, boolean: true, null: null, array: [{}], object: { odd: 1 } }

export class Mutator {
  #tried = new Set()
  #within = []
  #grows

  /** Unless it `grows`, it changes only the fields that a request has. */
  constructor({ grows }) {
    this.#grows = grows
  }

  /**
   * Yields `{ place, change, isAllowed }` while the change stands. The changes that the types refuse come after one
   * that is `unchanged`, for comparison.
   */
  *mutate(value, type, path = '') {
    const options = type.filter(({ kind }) => kind === kindOf(value))
    if (options.length === 0 || type.some(({ kind }) => kind === 'any')) return
    if (Array.isArray(value)) {
      const entry = options.flatMap((option) => option.entry)
      for (const index of value.keys()) yield* this.#change(value, index, { type: entry }, type, `${path}[]`)
    } else if (kindOf(value) === 'object') {
      const option = options.reduce((a, b) => (distanceFrom(b, value) < distanceFrom(a, value) ? b : a))
      if (this.#within.includes(option)) return
      this.#within.push(option)
      const named = tags.flatMap((tag) => (option.fields.has(tag) && value[tag]) || [])
      const at = named.length > 0 ? `${path}<${named.join(' ')}>` : path
      for (const [key, field] of option.fields) {
        if (this.#grows || key in value) yield* this.#change(value, key, field, type, `${at}.${key}`)
      }
      if (option.rest) {
        const [key] = Object.keys(value).filter((name) => !option.fields.has(name))
        if (key) yield* this.#change(value, key, { type: option.rest, optional: true }, type, `${at}.*`)
      } else if (this.#isNew(`${at}.unheard_of`)) {
        yield* having(value, 'unheard_of', 1, () => [{ place: at, change: 'a new field', isAllowed: true }])
      }
      this.#within.pop()
    }
  }

  #isNew(place) {
    return !this.#tried.has(place) && Boolean(this.#tried.add(place))
  }

  *#change(holder, key, { type, optional }, holderType, place) {
    if (this.#isNew(place)) {
      const before = distance(holderType, holder)
      const refused = (change) => () =>
        distance(holderType, holder) > before ? [{ place, change, isAllowed: false }] : []
      yield { place, change: 'unchanged' }
      for (const [kind, odd] of Object.entries(oddities)) {
        const isOfKind = type.some((option) => option.kind === kind)
        if (isOfKind && kind !== 'string') continue
        yield* having(
          holder,
          key,
          odd,
          refused(isOfKind ? 'a new value' : odd === null && !optional ? 'null, though required' : kind),
        )
      }
      if (key in holder && !Array.isArray(holder)) {
        const allowed = () => [{ place, change: 'left out', isAllowed: true }]
        yield* having(holder, key, undefined, optional ? allowed : refused('left out'))
      }
      // Another tag would make it another block, and the place that holds it tries those.
      if (this.#grows && !(tags.includes(key) && key in holder)) {
        for (const sample of samplesOf(type)) yield* having(holder, key, sample, () => this.#grown(sample, type, place))
      }
    }
    if (key in holder) yield* this.mutate(holder[key], type, place)
  }

  *#grown(sample, type, place) {
    yield { place, change: JSON.stringify(sample), isAllowed: true }
    yield* this.mutate(sample, type, place)
  }
}
