@echo off
rem Run `moorage doctor --fix` on this home without relying on any installed version's Python:
rem uv is a program of its own, and each version of Moorage keeps the wheel that it was made from.
setlocal DisableDelayedExpansion
for %%h in ("%~dp0.") do set "MOORAGE_HOME=%%~fh"
set "builds=%MOORAGE_HOME%\apps\moorage\versions"
set "copy=%MOORAGE_HOME%\repairing-%RANDOM%"
set "active=none"
for /f "usebackq tokens=2 delims=/" %%b in ("%MOORAGE_HOME%\apps\moorage\current") do set "active=%%b"
if not exist "%builds%" goto :elsewhere
pushd "%builds%"
for /d %%b in (%active% *) do (
    set "build=%builds%\%%b"
    call :starts && goto :mend
)
for /d %%b in (%active% *) do for %%w in (%%b\wheels\moorage*.whl) do (
    set "build=%builds%\%%b"
    set "wheel=%builds%\%%w"
    %%b\Scripts\uv.exe --version >nul 2>&1 && goto :install
)
echo error: no version of Moorage is whole enough to repair the others>&2
echo   install it again the way you first did; your data and settings are kept>&2
exit /b 1

:starts
if not exist "%build%\manifest" exit /b 1
"%build%\Scripts\python.exe" -I "%build%\Scripts\moorage.exe" --trial >nul 2>&1
exit /b %ERRORLEVEL%

:mend
"%build%\Scripts\python.exe" -I "%build%\Scripts\moorage.exe" doctor --fix
exit /b %ERRORLEVEL%

:install
"%build%\Scripts\uv.exe" venv --quiet --no-cache --no-project --no-python-downloads --python ">=3.11" "%copy%" || goto :no_python
rem The cache may have every wheel, and then no index is asked.
mkdir "%copy%\links"
cd /d "%MOORAGE_HOME%"
for /d %%f in (cache\wheels\*) do copy %%f\*.whl "%copy%\links" >nul 2>&1
set install="%build%\Scripts\uv.exe" pip install --quiet --no-cache --system-certs --python "%copy%" --find-links "%copy%\links" "%wheel%"
%install% --no-index 2>nul || %install%
if not errorlevel 1 "%copy%\Scripts\python.exe" -I "%copy%\Scripts\moorage.exe" doctor --fix
set status=%ERRORLEVEL%
rd /s /q "%copy%"
exit /b %status%

:no_python
echo   if no Python 3.11 or later was found, install one,>&2
echo   or run the command that installed your app again>&2
exit /b 1

:elsewhere
moorage doctor --fix
