"""Names that a page must show as they are."""

HOSTILE = '</script><script>document.title="ran"</script><img src=x>'
PERSIAN = "ورزش و فوتبال"
