// The little of the DOM that our pages use. TypeScript's own DOM library would apply to the whole package.

export interface PageEvent {
  key: string
  target: PageElement
  ctrlKey: boolean
  metaKey: boolean
  altKey: boolean
  preventDefault(): void
}

export interface Listening {
  addEventListener(type: string, listener: (event: PageEvent) => void): void
}

export interface PageElement extends Listening {
  id: string
  className: string
  textContent: string
  title: string
  value: string
  scrollTop: number
  readonly clientHeight: number
  readonly clientWidth: number
  readonly dataset: Record<string, string | undefined>
  readonly style: Record<'top' | 'left' | 'width' | 'height' | 'paddingLeft', string>
  readonly classList: { toggle(name: string, on: boolean): void }
  append(...children: (PageElement | string)[]): void
  replaceChildren(...children: (PageElement | string)[]): void
  setAttribute(name: string, value: string): void
  removeAttribute(name: string): void
  closest(selector: string): PageElement | null
  focus(): void
  click(): void
  scrollIntoView(options: { block: string }): void
}

interface PageWindow extends Listening {
  document: Listening & {
    documentElement: PageElement
    createElement(tag: string): PageElement
    getElementById(id: string): PageElement
    querySelectorAll(selector: string): Iterable<PageElement>
  }
  location: { hash: string }
  navigator: { clipboard?: { writeText(text: string): Promise<void> } }
  matchMedia(query: string): { matches: boolean }
}

/** What each part of the page's script is given, because none can import. */
export interface PageHelpers {
  window: PageWindow
  find(id: string): PageElement
  /** Strings become text, never markup. */
  make(tag: string, className: string, ...children: (PageElement | string)[]): PageElement
  duration(ms: number): string
}

export function pageHelpersOf(window: PageWindow, duration: PageHelpers['duration']): PageHelpers {
  return {
    window,
    duration,
    find: (id) => window.document.getElementById(id),
    make(tag, className, ...children) {
      const element = window.document.createElement(tag)
      element.className = className
      element.append(...children)
      return element
    },
  }
}

export function controlTheme({ window, find }: PageHelpers): void {
  const { dataset } = window.document.documentElement
  find('theme').addEventListener('click', () => {
    const isDark = dataset.theme ? dataset.theme === 'dark' : window.matchMedia('(prefers-color-scheme: dark)').matches
    dataset.theme = isDark ? 'light' : 'dark'
  })
}
