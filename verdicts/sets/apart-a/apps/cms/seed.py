"""Creates the site's tables and pages."""

import django
from django.core.management import call_command


def sections(count: int) -> list[dict[str, object]]:
    text = "<p>The council met on <b>Tuesday</b>, and agreed to meet again.</p>" * 2
    return [{"type": "section", "value": {"heading": f"Part {n}", "text": text}} for n in range(count)]


def add_pages() -> None:
    # Models can be imported only once Django is set up.
    from news.models import Article, Author, Index, Weather
    from wagtail.models import Page, Site

    editor = Author.objects.create(name="The editor")
    home = Page.get_first_root_node().add_child(
        instance=Article(title="Front", slug="front", author=editor, body=sections(2))
    )
    Site.objects.update(root_page=home)
    home.add_child(instance=Article(title="Handbook", author=editor, body=sections(350)))
    home.add_child(instance=Weather(title="Weather"))
    index = home.add_child(instance=Index(title="News"))
    for n in range(30):
        author = Author.objects.create(name=f"Author {n}")
        index.add_child(instance=Article(title=f"Story {n}", author=author, body=sections(3)))


if __name__ == "__main__":
    django.setup()
    call_command("makemigrations", "news", verbosity=0)
    call_command("migrate", verbosity=0)
    add_pages()
