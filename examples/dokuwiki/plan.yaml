# Readers and editors on DokuWiki. Start the wiki with ./serve, then run: plimsoll plan.yaml
name: DokuWiki
base: http://127.0.0.1:8080
load: {users: 4, duration: 20s}
visitors: returning
data:
  accounts: {file: accounts.csv, order: unique}
scenarios:
  reader:
    weight: 4
    steps:
      - name: front page
        page: /doku.php?id=start
        expect: {contains: Load lines}
      - think: 100ms..300ms
  editor:
    weight: 1
    once:
      - name: login
        post: /doku.php?id=start
        form: {do: login, u: "${accounts.user}", p: "${accounts.password}"}
        # A wrong password also gets a 200, so check for an element that only a logged-in user sees.
        expect: {css: li.logout}
    steps:
      - set: {note: "${uuid()}"}
      - group: edit a page
        steps:
          - name: open the editor
            page: /doku.php?id=notes:${accounts.user}&do=edit
            extract:
              token: {css: "#dw__editform input[name=sectok]", attribute: value}
              check: {css: "#dw__editform input[name=changecheck]", attribute: value}
          - think: 200ms..400ms
          - name: save
            post: /doku.php?id=notes:${accounts.user}
            form: {"do[save]": 1, sectok: "${token}", changecheck: "${check}", wikitext: "Note ${note}"}
            expect: {contains: "Note ${note}", lacks: dw__editform}
            require: [p95<2s]
require: [errors<0.1%]
