"""Jinja pages, in which every value stays text."""


def fill_template(package: str, template: str, **fields: object) -> str:
    """Render one of a package's templates, escaping every field as HTML."""
    import jinja2  # only pages need it, and it is slow to import

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(package, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return pages.get_template(template).render(fields)
