function y = matvec(A, x, varargin)
%RIDGE.MATVEC Matrix times vector, exact for integers.
%   y = ridge.matvec(A, x) gives the column A * x(:). If both are integers, of any classes, y is
%   int64 and exact, and a sum that does not fit raises ridge:data. Otherwise y is single if either
%   is, or else double. A may be sparse.
%
%   y = ridge.matvec(A, x, NAME, VALUE, ...) takes these options:
%     'Transpose'  true multiplies by A.' without forming it.
%     'Type'       The class of y: 'single' or 'double', or for integers 'int32' or 'int64'.
%
%   Example:
%     y = ridge.matvec(int32([4 1; 1 3]), int32([1 10]));
%
%   See also RIDGE.SOLVE, RIDGE.CONFIGURE.
if nargin < 2
    error('ridge:argument', 'the usage is ridge.matvec(A, x, NAME, VALUE, ...)');
end
A = ridge.internal.as_matrix(A);
x = ridge.internal.as_vector('x', x);
options = ridge.internal.read_options(varargin, {'Transpose', 'Type'});
if ~isempty(options.Type)
    options.Type = ridge.internal.match_word('Type', options.Type, ...
        {'single', 'double', 'int32', 'int64'});
elseif isinteger(A) && isinteger(x)
    options.Type = 'int64';
else
    options.Type = ridge.internal.float_class(A, x);
end
y = ridge.internal.ridgeline('matvec', options, A, x);
end
