# Untouched upstream builds, with requirements by number. tests/test_real_builds.py holds it to docs/real-builds.md.
71ca22b8:
  passed: [1, 2, 3, 4, 22]
  failed: [5, 12, 14, 28]
  blocked: [6, 7, 8, 9, 10, 11, 13, 16, 17, 18, 20, 21, 23, 24]
