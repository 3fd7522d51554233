@echo off
rem Install Moorage from this checkout, or update to it, then start the agent through the launcher.
rem   scripts\install [--no-start] [--force] [ARGUMENTS FOR THE AGENT]
setlocal
call "%~dp0venv.cmd" --lean || exit /b 1
set _MOORAGE_OFFER_PATH=1
set "own=%~dp0..\.venv-windows\Scripts"
"%own%\python.exe" -I "%own%\moorage.exe" setup --from "%~dp0.." %*
exit /b %ERRORLEVEL%
