# Untouched upstream builds, with requirements by number. tests/test_real_builds.py holds it to docs/real-builds.md.
4bbddce73e:
  passed: [6, 11]
  failed: [1, 2, 3, 4, 5, 8, 9, 10]
  blocked: [7]
f1e132bdaa:
  passed: [1, 2, 3, 4, 6, 11]
  failed: [5, 7, 8, 9, 10]
ff69552e79:
  passed: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]
