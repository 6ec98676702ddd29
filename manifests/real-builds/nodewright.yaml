# Untouched upstream builds, with requirements by number. tests/test_real_builds.py holds it to docs/real-builds.md.
71ca22b8:
  passed: [1, 2, 3, 4, 22, 31, 38, 47, 48, 49, 51, 52]
  failed: [5, 12, 14, 28, 37, 39, 40, 41, 42, 43, 44, 45, 46, 50]
  blocked: [6, 7, 8, 9, 10, 11, 13, 16, 17, 18, 20, 21, 23, 24, 29, 32, 34, 36]
c8d67a55: {failed: [47, 48, 49, 51, 52]}
03fbfe34: {passed: [47]}
e460a656: {passed: [48]}
d2d5fc94: {passed: [49]}
7894d92e: {passed: [51]}
ed9eb698: {failed: [38]}
b0345407: {passed: [38]}
