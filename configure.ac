AC_PREREQ([2.69])
AC_INIT([gridlog], [0.2.0])
AC_CONFIG_SRCDIR([lib/record/record.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_LN_S
AC_PROG_SED
PKG_PROG_PKG_CONFIG

dnl GRIDLOG_SWITCH(name, default, help): --enable-name, and the conditional NAME.
AC_DEFUN([GRIDLOG_SWITCH], [
  AC_ARG_ENABLE([$1],
    [AS_HELP_STRING([--m4_if([$2], [yes], [disable], [enable])-$1], [$3])], [], [enable_$1=$2])
  AM_CONDITIONAL(m4_toupper([$1]), [test "$enable_$1" = yes])])

GRIDLOG_SWITCH([node], [yes], [leave out gridlogd, gridlog-task and gridlog-ship])
GRIDLOG_SWITCH([centre], [yes], [leave out gridlog-load and gridlog])
GRIDLOG_SWITCH([werror], [no], [treat compiler warnings as errors])
GRIDLOG_SWITCH([sanitizers], [no], [build with AddressSanitizer and UBSan])
GRIDLOG_SWITCH([fuzzers], [no], [instrument for libFuzzer; scripts/fuzz uses it])

AC_SEARCH_LIBS([dlopen], [dl])

PKG_CHECK_MODULES([ZLIB], [zlib])
PKG_CHECK_MODULES([JSONC], [json-c >= 0.14])
AS_IF([test "$enable_node:$enable_centre" != no:no], [PKG_CHECK_MODULES([RELP], [relp])])
AS_IF([test "$enable_centre" = yes], [
  PKG_CHECK_MODULES([LOGNORM], [lognorm >= 2.0.6 libfastjson])
  PKG_CHECK_MODULES([SQLITE], [sqlite3 >= 3.34])
  PKG_CHECK_MODULES([GNUTLS], [gnutls])
  PKG_CHECK_MODULES([SMARTCOLS], [smartcols])])

AC_ARG_ENABLE([spank],
  [AS_HELP_STRING([--disable-spank],
    [leave out the Slurm plugin gridlog.so, which is built if Slurm's headers are there])],
  [], [AS_IF([test "$enable_node" = yes], [enable_spank=auto], [enable_spank=no])])
AS_IF([test "$enable_spank" != no], [
  AC_CHECK_HEADER([slurm/spank.h], [enable_spank=yes], [
    AS_IF([test "$enable_spank" = yes],
      [AC_MSG_ERROR([gridlog.so needs slurm/spank.h: install libslurm-dev, or set CPPFLAGS])])
    enable_spank=no])])
AM_CONDITIONAL([SPANK], [test "$enable_spank" = yes])

dnl Slurm has no pkg-config file in every release. For another prefix, set CPPFLAGS and LDFLAGS.
AC_CHECK_HEADER([slurm/slurm.h],
  [AC_CHECK_LIB([slurm], [slurm_load_jobs], [have_slurm=yes], [have_slurm=no])], [have_slurm=no])
GRIDLOG_SWITCH([slurm], [$have_slurm], [build gridlog-slurm (default: if libslurm is found)])
AS_IF([test "$enable_slurm:$have_slurm" = yes:no],
  [AC_MSG_ERROR([--enable-slurm needs libslurm and its headers (Debian: libslurm-dev)])])

dnl It is loaded at run time, by a child process, so only its header is needed here.
AC_CHECK_HEADER([perfmon/pfmlib_perf_event.h], [have_libpfm=$enable_node], [have_libpfm=no])
GRIDLOG_SWITCH([libpfm], [$have_libpfm], [name events through libpfm4 (default: if it is found)])
AS_IF([test "$enable_libpfm:$have_libpfm" = yes:no],
  [AC_MSG_ERROR([--enable-libpfm needs the node's programs, and libpfm4 (Debian: libpfm4-dev)])])
AS_IF([test "$enable_libpfm" = yes], [
  AC_DEFINE([HAVE_LIBPFM], [1], [Define to name events through libpfm4.])])

PKG_CHECK_MODULES([LIBPQ], [libpq >= 12], [have_libpq=$enable_centre], [have_libpq=no])
GRIDLOG_SWITCH([postgres], [$have_libpq], [let the store be PostgreSQL (default: if libpq is found)])
AS_IF([test "$enable_postgres:$have_libpq" = yes:no],
  [AC_MSG_ERROR([--enable-postgres needs the centre's programs, and libpq (Debian: libpq-dev)])],
  [test "$enable_postgres" = yes], [AC_DEFINE([WITH_POSTGRES], [1], [The store can be PostgreSQL.])],
  [LIBPQ_LIBS=])

dnl GRIDLOG_PART(name, module, Debian package, help): a part of gridlog that needs a library.
AC_DEFUN([GRIDLOG_PART], [
  PKG_CHECK_MODULES(m4_toupper([$1]), [$2], [have_$1=$enable_centre], [have_$1=no])
  GRIDLOG_SWITCH([$1], [$have_$1], [$4 (default: if its library is found)])
  AS_IF([test "$enable_$1:$have_$1" = yes:no],
    [AC_MSG_ERROR([--enable-$1 needs the centre's programs, and $2 (Debian: $3)])])
  AS_IF([test "$enable_$1" = yes], [AC_DEFINE(m4_toupper([WITH_$1]), [1], [$4])])])

GRIDLOG_PART([serve], [libmicrohttpd >= 0.9.72], [libmicrohttpd-dev], [build gridlog serve])
AC_SUBST([enable_serve])
GRIDLOG_PART([remote], [libcurl >= 7.62], [libcurl4-gnutls-dev], [build gridlog --server])
GRIDLOG_PART([munge], [munge], [libmunge-dev], [tell users apart by MUNGE])

dnl A release carries the dashboard's bundle, and so needs no npm.
AC_CHECK_PROG([have_npm], [npm], [yes], [no])
AS_IF([test "$have_npm" = yes || test -f "$srcdir/query/web/dist/app.js"],
  [have_dashboard=$enable_serve], [have_dashboard=no])
GRIDLOG_SWITCH([dashboard], [$have_dashboard],
  [build the dashboard (default: in a release, or if npm is found)])
AS_IF([test "$enable_dashboard:$have_dashboard" = yes:no],
  [AC_MSG_ERROR([--enable-dashboard needs gridlog serve, and npm or a release's tarball])])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([UNIT_TESTS], [test "$have_cmocka" = yes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AC_MSG_NOTICE([

  gridlog $PACKAGE_VERSION, to be installed under $prefix

  node   (gridlogd, gridlog-task, gridlog-ship)  $enable_node
  Slurm plugin (gridlog.so)                      $enable_spank
  centre (gridlog-load, gridlog)                 $enable_centre
  PostgreSQL                                     $enable_postgres
  API and live stream (gridlog serve)            $enable_serve
  its dashboard                                  $enable_dashboard
  its client (gridlog --server)                  $enable_remote
  identity by MUNGE                              $enable_munge
  poller (gridlog-slurm)                         $enable_slurm
  x86 event names (libpfm4)                      $enable_libpfm
  unit tests (cmocka)                            $have_cmocka
  sanitizers                                     $enable_sanitizers
])
