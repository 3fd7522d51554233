@echo off
rem Run the tests that apply to Windows. Any arguments are for pytest.
setlocal
call "%~dp0venv.cmd" || exit /b 1
set PYTHONUTF8=1
pushd "%~dp0.."
if "%~1"=="" (set "options=-q -n auto --dist worksteal") else set "options="
.venv-windows\Scripts\python.exe -m pytest %options% %*
exit /b %ERRORLEVEL%
