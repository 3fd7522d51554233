@echo off
rem Make .venv-windows hold this checkout and its pinned dependencies. The other scripts start here.
rem   scripts\venv           everything that development needs
rem   scripts\venv --lean    only what Moorage needs to run
setlocal
pushd "%~dp0.."
set "own=.venv-windows\Scripts"
if exist "%own%\uv.exe" "%own%\python.exe" -I -c "import uv" >nul 2>&1 && goto :install

set "check=import sys; sys.exit(sys.version_info < (3, 11))"
if defined PYTHON (set base="%PYTHON%") else set "base=py -3"
%base% -I -c "%check%" >nul 2>&1 && goto :create
if not defined PYTHON set "base=python"
%base% -I -c "%check%" >nul 2>&1 && goto :create
echo error: Moorage needs Python 3.11 or later, and none was found>&2
echo   install one, or name it:  $env:PYTHON = 'C:\path\to\python.exe'>&2
exit /b 1

:create
echo Preparing .venv-windows with %base%>&2
%base% -I -m venv --clear .venv-windows || exit /b 1
"%own%\python.exe" -I -m pip -q --disable-pip-version-check install -c scripts\requirements.txt uv || exit /b 1

:install
set wanted=-r
if "%~1"=="--lean" set wanted=-c
"%own%\uv.exe" -q pip install --system-certs --compile-bytecode --python "%own%\python.exe" %wanted% scripts\requirements.txt -e .
exit /b %ERRORLEVEL%
